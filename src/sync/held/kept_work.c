#include "sync/held/kept_work.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/kept.h"
#include "sync/files/content.h"
#include "sync/held/files.h"
#include "sync/held/listed.h"
#include "sync/held/tool_settings.h"
#include "sync/project.h"

static bool log_has_version(const struct git *git, const char *path, const char *mode, const char *id,
			    struct error *err)
{
	AUTO(strv) lines = { 0 };
	if (git_list(git,
		     ARGV("log", "--no-show-signature", "--format=", "--raw", "--no-abbrev", "--no-renames", "-m",
			  "--root", "HEAD", ACCEPTED_REFS, "--", path),
		     NULL, '\n', &lines, err) < 0)
		return false;
	vec_each(line, &lines) {
		enum { OLD_MODE, NEW_MODE, OLD_ID, NEW_ID };
		AUTO(strv) words = { 0 };
		strv_split_words(&words, *line, " ");
		if (words.len > NEW_ID && streq(words.items[NEW_MODE], mode) && streq(words.items[NEW_ID], id))
			return true;
	}
	return false;
}

/*
 * Whether this version of a path is in the history of the host's HEAD, or of the ACCEPTED_REFS. common is the
 * repository's git directory. False if that cannot be told.
 */
static bool is_in_host_history(const struct project *project, const char *common, const char *path,
			       struct dir_entry entry)
{
	AUTO(git) git = git_at(same_text(common, project->location.common) ? project->location.own : common, NULL);
	AUTO(error) unknown = { 0 };
	AUTO(buf) content = { 0 };
	AUTO(buf) id = { 0 };
	AUTO_FREE char *present = NULL;
	if (!(S_ISREG(entry.mode) || S_ISLNK(entry.mode)) || content_load(entry, &content) < 0 ||
	    git_run(&git, ARGV("hash-object", "--stdin"), &content, &id, &unknown) < 0 || !id.len)
		return false;
	const char *mode = S_ISLNK(entry.mode) ? "120000" : entry.mode & S_IXUSR ? "100755" : "100644";
	AUTO_FREE char *wanted = xasprintf("%s blob %s\t", mode, text_trim(id.data));
	/* Most are as HEAD has them, which takes no walk of the history. */
	if (git_ask(&git, ARGV("ls-tree", "--full-tree", "HEAD", "--", path), &present, &unknown) < 0)
		return false;
	return (present && text_after(present, wanted)) || log_has_version(&git, path, mode, id.data, &unknown);
}

static int add_all(struct changes *changes, int dir, const char *path, int depth)
{
	struct stat status;
	if (file_status(dir, path_name(path), &status) < 0)
		return -1;
	vec_push(changes, (struct change){ .path = xstrdup(path), .ours = stat_data_of(&status) });
	if (!S_ISDIR(status.st_mode))
		return 0;
	AUTO(strv) names = { 0 };
	errno = ENAMETOOLONG;
	AUTO_FD int below = depth < TREE_DEPTH_LIMIT ? dir_open(dir, path_name(path)) : -1;
	if (below < 0 || dir_list(below, &names) < 0)
		return -1;
	vec_each(name, &names) {
		AUTO_FREE char *child = path_join(path, *name);
		if (add_all(changes, below, child, depth + 1) < 0)
			return -1;
	}
	return 0;
}

/* Adds the parent directories that the copy would create, since they can complete a repository. */
static void add_parents(struct changes *changes, const char *path)
{
	AUTO_FREE char *parent = path_parent(path);
	for (; !file_exists(AT_FDCWD, parent); replace_text(&parent, path_parent(parent)))
		vec_push(changes,
			 (struct change){ .path = xstrdup(parent + 1), .ours.mode = S_IFDIR | ACCESSPERMS });
}

/* Adds the directories from which the rules count: each above the copy, its top, and each work tree in it. */
static void list_tops(const struct changes *changes, const char *path, struct strv *tops)
{
	AUTO_FREE char *dir = xstrdup(path);
	for (; !streq(dir, "/"); replace_text(&dir, path_parent(dir)))
		strv_add(tops, dir);
	vec_each(change, changes)
		if (text_ends_with(change->path, "/.git"))
			strv_take(tops,
				  xasprintf("/%.*s", (int)(strlen(change->path) - strlen("/.git")), change->path));
}

/* Applies the rules to the changes below top. */
static void hold_below(struct changes *changes, const char *top, const struct held_rules *rules)
{
	struct change *first = changes_find(changes, top + 1);
	struct change *end = first ? changes_skip_below(changes, first) : changes->items + changes->len;
	for (struct change *change = first ? first : changes->items; change < end; change++) {
		if (change->held || S_ISDIR(change->ours.mode) || !path_inside(change->path, top + 1))
			continue;
		const char *reason =
			held_rules_reason(rules, path_below(change->path, top + 1), S_ISLNK(change->ours.mode));
		change->held = reason ? changes_note(changes, "%s", reason) : NULL;
	}
}

/* The hooks and scripts that are run from the host's work tree would be run from the copied one too. */
static void hold_as_in_project(const struct project *project, struct changes *changes,
			       const struct exported_worktree *tree)
{
	AUTO_FREE char *main_top = same_text(tree->common, project->location.common)
					   ? xstrdup(project->location.top)
					   : gitdir_location_work_tree(tree->common);
	if (!main_top)
		return;
	AUTO(held_rules) rules = { 0 };
	held_rules_load(&rules, project->policy, main_top);
	held_rules_add_repository(&rules, main_top);
	held_tool_settings_add(&rules);
	vec_each(change, changes)
		if (S_ISDIR(change->ours.mode) && path_inside(change->path, tree->top + 1)) {
			AUTO_FREE char *inside = path_join(path_below(change->path, tree->top + 1), "-");
			held_tool_settings_add_above(&rules, inside);
		}
	hold_below(changes, tree->top, &rules);
}

static void hold(const struct project *project, struct pending *copy, const char *path,
		 const struct exported_worktrees *trees)
{
	AUTO(strv) tops = { 0 };
	AUTO(held_rules) listed = { 0 };
	AUTO(held_rules) settings = { 0 };
	list_tops(&copy->changes, path, &tops);
	held_rules_load(&listed, project->policy, "/");
	held_rules_load(&settings, project->policy, "/");
	held_rules_add_global(&settings);
	if (project->location.top)
		held_rules_add_repository(&settings, project->location.top);
	held_files_mark(copy, &settings, path);
	vec_each(change, &copy->changes)
		change->held = change->held ? changes_note(&copy->changes, "%s", change->held) : NULL;

	/* That the copy lies among installed packages makes it none. */
	AUTO(listed) shipped = listed_for(listed.list, copy);
	vec_each(change, &copy->changes)
		if (!change->held && !S_ISDIR(change->ours.mode))
			listed_mark(&shipped, change, (size_t)(path_name(path) - path) - 1);

	/* A relative path in the settings counts from each work tree. */
	held_rules_add_global(&listed);
	vec_each(top, &tops)
		hold_below(&copy->changes, *top, &listed);
	vec_each(tree, trees)
		hold_as_in_project(project, &copy->changes, tree);
}

/* The innermost of the trees that holds path, or NULL. */
static const struct exported_worktree *tree_around(const struct exported_worktrees *trees, const char *path)
{
	const struct exported_worktree *found = NULL;
	vec_each(tree, trees)
		if (path_inside(path, tree->top) && (!found || path_inside(tree->top, found->top)))
			found = tree;
	return found;
}

/*
 * Programs obey what they find among the home's settings, under names that no list could hold. Only the neighbours
 * of a project are let through, and its work trees in the usual places for those.
 */
static bool is_setting(const struct project *project, const char *path, const struct exported_worktrees *trees)
{
	const char *home = project->user->real_home;
	const char *rest = path_below(path, home);
	if (!rest || *rest != '.')
		return false;
	bool is_searched = false;
	for (const char *const *place = ARGV(".config", ".local/bin", ".local/share", ".ssh"); *place; place++)
		is_searched |= path_within(rest, *place) || path_within(*place, rest);
	vec_each(tree, trees)
		if (path_within(path, tree->top) && kept_is_in_worktree_place(rest))
			return false;
	AUTO_FREE char *parent = path_parent(project->files.sandbox.project);
	return is_searched || !path_inside(parent, home) || !path_inside(path, parent);
}

/* Releases what has stayed in its place since then, and returns whether all has. A move shows only in its top. */
static bool release_unchanged(struct changes *changes, int64_t since)
{
	bool all = true;
	for (struct change *change = changes->items; change < changes->items + changes->len;) {
		bool has_changed = change->ours.ctime && changed_since(change->ours.ctime, since);
		all &= !has_changed;
		change->held = has_changed ? change->held : NULL;
		change->held_quietly &= has_changed;
		change = has_changed ? changes_skip_below(changes, change) : change + 1;
	}
	return all;
}

int held_kept_work_list(const struct project *project, const char *path, const struct exported_worktrees *trees,
			int64_t since, struct strv *held, struct strv *left_out)
{
	/* With this many the copy is refused in any case, so git need not be asked about the rest. */
	enum { ENOUGH = 16 };
	/* The work is treated as new files in a project at /, so that all that the host has around it counts. */
	AUTO(pending) copy = PENDING_INIT;
	copy.sandbox.project = xstrdup("/");
	copy.workspace.upper = kept_open(project->files.sandbox.dir, "/");
	copy.workspace.project = dir_open(AT_FDCWD, "/");
	AUTO(cursor) kept = CURSOR(copy.workspace.upper);
	if (copy.workspace.project < 0 || cursor_parent(&kept, path + 1, false) < 0 ||
	    add_all(&copy.changes, kept.dir, path + 1, 0) < 0)
		return -1;
	add_parents(&copy.changes, path);
	changes_sort(&copy.changes);
	hold(project, &copy, path, trees);
	if (since && release_unchanged(&copy.changes, since))
		return 0;
	if (is_setting(project, path, trees))
		strv_take(held, xasprintf("%s (it lies among the home's settings)", path));

	vec_each(change, &copy.changes) {
		bool is_held = change->held && !(change->held_quietly && S_ISDIR(change->ours.mode));
		AUTO_FREE char *whole = is_held ? path_join("/", change->path) : NULL;
		const struct exported_worktree *tree = whole ? tree_around(trees, whole) : NULL;
		const char *rest = tree ? path_below(whole, tree->top) : NULL;
		if (!whole || (same_text(rest, ".git") && path_within(tree->top, path)))
			continue;
		struct dir_entry entry = { cursor_parent(&kept, change->path, false), path_name(whole),
					   change->ours.mode };
		bool is_bytecode = change->held_quietly && text_ends_with(whole, ".pyc");
		if (tree && !is_bytecode && held->len < ENOUGH &&
		    is_in_host_history(project, tree->common, rest, entry))
			continue;
		if (change->held_quietly)
			strv_take(left_out, xasprintf("%ju", (uintmax_t)change->ours.inode));
		else
			strv_take(held, xasprintf("%s (%s)", whole, change->held));
	}
	strv_sort_unique(left_out);
	return 0;
}
