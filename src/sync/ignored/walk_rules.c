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

/* In a directory that the sandbox has deleted, the host's .gitignore says what git would not have deleted. */
static void add_patterns_of(const struct walk_rules *rules, struct ignore_level *level, const struct node *node)
{
	const struct sandbox *sandbox = rules->workspace->sandbox;
	struct stat status;
	int entry = layer_stat(sandbox->engine, node->ours.dir, ".gitignore", &status);
	AUTO_FREE char *path = sandbox->hidden.len ? path_join(node->path, ".gitignore") : NULL;
	bool is_hidden = path && hidden_covers(&sandbox->hidden, path, false);
	if (entry == LAYER_PRESENT && !is_hidden)
		add_patterns(level, node->ours.dir);
	else if (node->host.dir >= 0 && (entry == LAYER_ABSENT || is_hidden))
		add_patterns(level, node->host.dir);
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

/* A project that the repository around it ignores is no part of that repository. */
static void start(struct walk_rules *rules, const struct node *root)
{
	const struct workspace *workspace = rules->workspace;
	const char *project = workspace->sandbox->project;
	strv_split_words(&rules->project_parts, project, "/");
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

static struct ignore_match match_for(struct walk_rules *rules, const char *pattern, const struct node *node)
{
	if (pattern && !rules->rebuildable.len)
		shipped_lines(shipped_rebuildable, &rules->rebuildable);
	bool is_dir = node->ours.stat.mode ? node->ours.dir >= 0 : node->host.dir >= 0;
	return (struct ignore_match){ pattern, pattern && patterns_cover(&rules->rebuildable, node->name, is_dir) };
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
		level->match = match_for(rules, node->name, node);
	return level->match;
}

struct ignore_match walk_rules_visit(struct walk_rules *rules, const struct node *node)
{
	const struct ignoring *ignoring = rules->workspace->ignoring;
	struct ignore_match none = { 0 };
	if (!ignoring)
		return none;
	if (!rules->levels.len)
		start(rules, node->parent);
	rules->parts.len = rules->project_parts.len + node->depth - 1;
	vec_push(&rules->parts, node->name);
	pop_levels(rules, rules->parts.len);
	const struct ignore_level *above = vec_last(&rules->levels);
	if (above->is_exempt)
		return none;

	bool is_dir = node->ours.dir >= 0 || node->host.dir >= 0;
	bool is_exempt = streq(node->name, ".git") || strv_has(&ignoring->taken, node->path);
	struct ignore_match match = is_exempt              ? none
				    : above->match.pattern ? above->match
							   : match_for(rules, find_pattern(rules, is_dir), node);
	/* A file cannot take the place of a directory while something stays in that. */
	bool replaces_dir = node->ours.stat.mode && node->ours.dir < 0;
	if (is_dir && !is_exempt && !replaces_dir)
		return enter(rules, node, match);
	if (is_dir)
		push_level(rules, NULL)->is_exempt = true;
	return match;
}

/* Whether the host has a work tree in one of the layer's directories. */
static bool holds_host_repository(int ours, int host, int depth)
{
	AUTO(strv) dirs = { 0 };
	AUTO(strv) others = { 0 };
	if (depth && ours >= 0 && host >= 0)
		dir_list_apart(ours, &dirs, &others);
	vec_each(name, &dirs) {
		AUTO_FD int host_below = dir_open(host, *name);
		AUTO_FD int ours_below = host_below < 0 ? -1 : dir_open(ours, *name);
		if (host_below >= 0 &&
		    (file_exists(host_below, ".git") || holds_host_repository(ours_below, host_below, depth - 1)))
			return true;
	}
	return false;
}

bool walk_rules_has_exception(struct walk_rules *rules, const struct node *node, struct ignore_match match)
{
	vec_each(taken, &rules->workspace->ignoring->taken)
		if (path_within(*taken, node->path))
			return true;
	AUTO_FREE char *path = path_join(rules->workspace->sandbox->project, node->path);
	return work_tree_rules_track(vec_last(&rules->levels)->tree, path) ||
	       (!match.rebuildable && holds_host_repository(node->ours.dir, node->host.dir, REPOSITORY_DEPTH));
}

void walk_rules_free(struct walk_rules *rules)
{
	vec_free(&rules->levels, level_free);
	free(rules->parts.items);
	strv_free(&rules->project_parts);
	strv_free(&rules->rebuildable);
}
