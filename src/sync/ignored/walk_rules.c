#include "sync/ignored/walk_rules.h"

#include "base/pattern.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "config/embedded.h"
#include "state/hide_patterns.h"

/* A .gitignore that would bring the patterns for a directory above this number is passed over, so more is shown. */
enum { PATTERN_LIMIT = 20000 };

/* How far below an ignored directory a repository of the host's is looked for, as in repos/team/service. */
enum { REPOSITORY_DEPTH = 3 };

static void level_free(struct ignore_level *level)
{
	gitignore_free(&level->patterns);
	if (level->is_top)
		work_tree_rules_destroy(level->tree);
}

/* Adds a level for the directory that parts names. tree is the work tree that starts there, or NULL. */
static struct ignore_level *push_level(struct walk_rules *rules, struct work_tree_rules *tree)
{
	struct ignore_level level = { rules->parts.len, tree, tree != NULL };
	if (tree) {
		level.patterns = tree->excludes;
		level.total = level.patterns.len;
		tree->excludes = (struct gitignore){ 0 };
	} else if (rules->levels.len) {
		level.tree = vec_last(&rules->levels)->tree;
		level.total = vec_last(&rules->levels)->total;
	}
	vec_push(&rules->levels, level);
	return vec_last(&rules->levels);
}

static void add_patterns(struct ignore_level *level, int dir)
{
	AUTO(buf) text = { 0 };
	AUTO_FD int file = file_open_regular(dir, ".gitignore");
	if (file < 0 || read_all(file, SMALL_FILE_LIMIT, &text) < 0)
		return;
	size_t lines = 0;
	for (size_t i = 0; i < text.len; i++)
		lines += text.data[i] == '\n';
	if (level->total + lines > PATTERN_LIMIT)
		return;
	level->total += lines;
	gitignore_parse(&level->patterns, &text);
}

static void add_patterns_of(const struct walk_rules *rules, struct ignore_level *level, const struct node *node)
{
	const struct sandbox *sandbox = rules->workspace->sandbox;
	struct stat status;
	int entry = layer_stat(sandbox->engine, node->ours.dir, ".gitignore", &status);
	AUTO_FREE char *path = sandbox->hidden.len ? path_join(node->path, ".gitignore") : NULL;
	bool takes_hosts = rules->are_the_hosts ||
			   (entry == LAYER_ABSENT && node->ours.dir >= 0 && !node->opaque) ||
			   (path && hidden_covers(&sandbox->hidden, path, false));
	if (takes_hosts ? node->host.dir >= 0 : entry == LAYER_PRESENT)
		add_patterns(level, takes_hosts ? node->host.dir : node->ours.dir);
}

static const char *find_pattern(const struct walk_rules *rules, bool is_dir)
{
	const struct ignore_level *level = vec_last(&rules->levels);
	for (; level->tree; level--) {
		const struct gitignore_pattern *pattern =
			gitignore_match(&level->patterns, rules->parts.items + level->depth,
					rules->parts.len - level->depth, is_dir, level->tree->flags);
		if (pattern || level->is_top)
			return pattern && !pattern->negated ? pattern->line : NULL;
	}
	return NULL;
}

static void pop_levels(struct walk_rules *rules, size_t depth)
{
	for (; rules->levels.len && vec_last(&rules->levels)->depth >= depth; rules->levels.len--)
		level_free(vec_last(&rules->levels));
}

/* Adds the levels from the top of the work tree down to the project. Returns false if the project is ignored. */
static bool push_above_project(struct walk_rules *rules, const struct gitdir_location *location)
{
	AUTO_FREE char *path = xstrdup("/");
	vec_each(part, &rules->project_parts) {
		replace_text(&path, path_join(path, *part));
		vec_push(&rules->parts, *part);
		if (!location->top || !path_within(path, location->top))
			continue;
		bool is_top = streq(path, location->top);
		if (!is_top && (!rules->levels.len || find_pattern(rules, true)))
			return false;
		struct ignore_level *level =
			push_level(rules, is_top ? work_tree_rules_of_host(rules->workspace, location) : NULL);
		AUTO_FD int dir = part == vec_last(&rules->project_parts) ? -1 : dir_open(AT_FDCWD, path);
		if (dir >= 0)
			add_patterns(level, dir);
	}
	return rules->levels.len;
}

static void add_if_inside(struct strv *paths, const char *path, const char *project)
{
	if (path && path_inside(path, project))
		strv_add(paths, path_below(path, project));
}

/* A project that the repository around it ignores is no part of that repository. */
static void start(struct walk_rules *rules, const struct node *root)
{
	const struct workspace *workspace = rules->workspace;
	const char *project = workspace->sandbox->project;
	strv_split_words(&rules->project_parts, project, "/");
	add_if_inside(&rules->git_dirs, workspace->ignoring->location->own, project);
	add_if_inside(&rules->git_dirs, workspace->ignoring->location->common, project);
	if (!push_above_project(rules, workspace->ignoring->location)) {
		pop_levels(rules, 0);
		while (rules->parts.len < rules->project_parts.len)
			vec_push(&rules->parts, rules->project_parts.items[rules->parts.len]);
		push_level(rules, work_tree_rules_of_sandbox(workspace, workspace->upper, project));
	}
	if (vec_last(&rules->levels)->tree)
		add_patterns_of(rules, vec_last(&rules->levels), root);
}

/* The work tree that has its top at the node, or NULL. One that the sandbox made in an ignored place is ignored. */
static struct work_tree_rules *tree_at(const struct walk_rules *rules, const struct node *node, bool is_ignored)
{
	bool on_host = node->host.dir >= 0 && file_exists(node->host.dir, ".git");
	bool in_layer = !is_ignored && node->ours.dir >= 0 && file_exists(node->ours.dir, ".git");
	AUTO_FREE char *top =
		on_host || in_layer ? path_join(rules->workspace->sandbox->project, node->path) : NULL;
	AUTO(gitdir_location) location = { 0 };
	if (on_host && gitdir_location_at(&location, top))
		return work_tree_rules_of_host(rules->workspace, &location);
	return in_layer ? work_tree_rules_of_sandbox(rules->workspace, node->ours.dir, top) : NULL;
}

static struct ignore_match match_for(struct walk_rules *rules, const char *pattern, const struct node *node,
				     bool is_dir)
{
	if (!pattern)
		return (struct ignore_match){ 0 };
	if (!rules->rebuildable.len) {
		shipped_lines(shipped_rebuildable, &rules->rebuildable);
		shipped_lines(shipped_build_directories, &rules->build_directories);
	}
	bool rebuildable = patterns_cover(&rules->rebuildable, node->name, is_dir);
	return (struct ignore_match){
		pattern, rebuildable, rebuildable || patterns_cover(&rules->build_directories, node->name, is_dir)
	};
}

/* Returns the directory's match, which its own .git or .gitignore may change. */
static struct ignore_match enter(struct walk_rules *rules, const struct node *node, struct ignore_match match)
{
	struct ignore_level *level = push_level(rules, tree_at(rules, node, match.pattern != NULL));
	if (match.pattern && !level->is_top)
		return level->match = match;
	if (level->tree)
		add_patterns_of(rules, level, node);
	/* A virtualenv or a cache ignores itself in this way. */
	if (!level->is_top && level->patterns.len && streq(vec_last(&level->patterns)->line, "*"))
		level->match = match_for(rules, node->name, node, true);
	return level->match;
}

static struct ignore_match match_as(struct walk_rules *rules, const struct node *node, bool is_dir)
{
	const struct ignore_level *above = vec_last(&rules->levels);
	return above->match.pattern ? above->match : match_for(rules, find_pattern(rules, is_dir), node, is_dir);
}

/* To name a deleted directory asks for its deletion, which spares the ignored files in it. */
static bool is_taken(const struct walk_rules *rules, const struct node *node, struct ignore_match match)
{
	return (match.pattern || node->ours.stat.mode) &&
	       strv_has_sorted(&rules->workspace->ignoring->taken, node->path);
}

struct ignore_match walk_rules_visit(struct walk_rules *rules, const struct node *node)
{
	struct ignore_match none = { 0 };
	if (!rules->workspace->ignoring)
		return none;
	if (!rules->levels.len)
		start(rules, node->parent);
	rules->parts.len = rules->project_parts.len + node->depth - 1;
	vec_push(&rules->parts, node->name);
	pop_levels(rules, rules->parts.len);
	if (vec_last(&rules->levels)->is_exempt)
		return none;

	bool is_dir = node->ours.stat.mode ? node->ours.dir >= 0 : node->host.dir >= 0;
	bool is_gits = streq(node->name, ".git") || strv_has(&rules->git_dirs, node->path);
	struct ignore_match match = is_gits ? none : match_as(rules, node, is_dir);
	if (node->ours.dir < 0 && node->host.dir < 0)
		return is_taken(rules, node, match) ? none : match;

	/* Where a file has replaced the host's directory, the paths below are those of that directory. */
	struct ignore_match as_dir = is_dir || is_gits ? match : match_as(rules, node, true);
	if (is_gits)
		push_level(rules, NULL);
	else
		as_dir = enter(rules, node, as_dir);
	if (!is_gits && !is_taken(rules, node, as_dir))
		return is_dir ? as_dir : match;
	vec_last(&rules->levels)->is_exempt = true;
	return none;
}

/* Whether the host has a work tree in one of the layer's directories. */
static bool holds_host_repository(int ours, int host, int depth)
{
	AUTO(strv) dirs = { 0 };
	AUTO(strv) others = { 0 };
	if (ours >= 0 && host >= 0)
		dir_list_apart(ours, &dirs, &others);
	vec_each(name, &dirs) {
		struct stat status;
		AUTO_FREE char *git = path_join(*name, ".git");
		if (file_exists(host, git))
			return true;
		/* A directory with two links has none in it. */
		if (depth == 1 || file_status(ours, *name, &status) < 0 || status.st_nlink == 2)
			continue;
		AUTO_FD int host_below = dir_open(host, *name);
		AUTO_FD int ours_below = host_below < 0 ? -1 : dir_open(ours, *name);
		if (holds_host_repository(ours_below, host_below, depth - 1))
			return true;
	}
	return false;
}

static void list_work_trees(struct walk_rules *rules)
{
	const char *common = rules->workspace->ignoring->location->common;
	if (common)
		gitdir_location_list_work_trees(common, rules->workspace->sandbox->project, &rules->work_trees);
	rules->has_listed_work_trees = true;
}

static bool any_inside(const struct strv *paths, const char *dir)
{
	vec_each(path, paths)
		if (path_inside(*path, dir))
			return true;
	return false;
}

/* A sync moves the branches of the repository's linked work trees, so it has to bring their files, at any depth. */
static bool holds_part_of_repository(struct walk_rules *rules, const struct node *node)
{
	if (node->ours.dir < 0 || node->host.dir < 0)
		return false;
	if (!rules->has_listed_work_trees)
		list_work_trees(rules);
	return any_inside(&rules->git_dirs, node->path) || any_inside(&rules->work_trees, node->path);
}

bool walk_rules_has_exception(struct walk_rules *rules, const struct node *node, struct ignore_match match)
{
	if (strv_first_below(&rules->workspace->ignoring->taken, node->path))
		return true;
	AUTO_FREE char *path = path_join(rules->workspace->sandbox->project, node->path);
	vec_each(level, &rules->levels)
		if (level->is_top && work_tree_rules_track(level->tree, path))
			return true;
	return holds_part_of_repository(rules, node) ||
	       (!match.is_built && holds_host_repository(node->ours.dir, node->host.dir, REPOSITORY_DEPTH));
}

void walk_rules_free(struct walk_rules *rules)
{
	vec_free(&rules->levels, level_free);
	free(rules->parts.items);
	strv_free(&rules->project_parts);
	strv_free(&rules->rebuildable);
	strv_free(&rules->build_directories);
	strv_free(&rules->git_dirs);
	strv_free(&rules->work_trees);
}
