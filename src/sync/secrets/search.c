#include "sync/secrets/search.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "config/secret_rule.h"
#include "plan/host/resolve.h"
#include "state/redacted.h"
#include "sync/git/gitdir_location.h"
#include "sync/secrets/history.h"
#include "sync/secrets/listings.h"

/* Returns whether the call has succeeded. */
static bool check(struct search *search, int result)
{
	if (result < 0 && !means_nothing_there(errno))
		search->failure = errno;
	return result >= 0;
}

static void add_file(struct search *search, int dir, const char *path, const char *name)
{
	struct stat status;
	if (check(search, fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW)))
		strv_take(&search->files, path_join(path, name));
}

static void add_tree(struct search *search, int root, const char *path, int depth)
{
	AUTO(strv) dirs = { 0 };
	AUTO(strv) files = { 0 };
	AUTO_FD int dir = open_beneath(root, path, O_RDONLY | O_DIRECTORY, 0);
	if (check(search, dir) && depth < TREE_DEPTH_LIMIT)
		check(search, dir_list_apart(dir, &dirs, &files));
	vec_each(name, &files)
		strv_take(&search->files, path_join(path, *name));
	vec_each(name, &dirs) {
		AUTO_FREE char *below = path_join(path, *name);
		add_tree(search, root, below, depth + 1);
	}
}

void search_branch_logs(struct search *search, int root, const char *path)
{
	for (const char *const *name = ARGV("refs/heads", "refs/remotes"); *name; name++) {
		AUTO_FREE char *logs = path_join(path, *name);
		add_tree(search, root, logs, 0);
	}
}

/* A submodule's name may have slashes in it, so not every directory here is a git directory. */
static void search_inner(struct search *search, int root, const char *path, int depth)
{
	AUTO(strv) dirs = { 0 };
	AUTO(strv) files = { 0 };
	AUTO_FD int dir = open_beneath(root, path, O_RDONLY | O_DIRECTORY, 0);
	if (!check(search, dir) || depth >= TREE_DEPTH_LIMIT)
		return;
	if (depth && file_exists(dir, "HEAD"))
		search_git_directory(search, root, path);
	else
		check(search, dir_list_apart(dir, &dirs, &files));
	vec_each(name, &dirs) {
		AUTO_FREE char *below = path_join(path, *name);
		search_inner(search, root, below, depth + 1);
	}
}

void search_git_directory(struct search *search, int root, const char *path)
{
	AUTO_FD int dir = open_beneath(root, path, O_PATH | O_DIRECTORY, 0);
	if (!check(search, dir))
		return;
	for (const char *const *name = ARGV("config", "config.worktree", "FETCH_HEAD", "logs/HEAD"); *name; name++)
		add_file(search, dir, path, *name);
	for (const char *const *name = ARGV("modules", "worktrees"); *name; name++) {
		AUTO_FREE char *inner = path_join(path, *name);
		search_inner(search, root, inner, 0);
	}
}

static void search_directory(struct search *search, struct listings *listings, const char *path, int depth,
			     bool must_read_all)
{
	AUTO(strv) dirs = { 0 };
	AUTO(strv) files = { 0 };
	int result = listings_get(listings, path, depth < DOTENV_DEPTH, &dirs, &files);
	if (must_read_all)
		check(search, result);
	vec_each(name, &files)
		strv_take(&search->files, path_join(path, *name));
	vec_each(name, &dirs) {
		AUTO_FREE char *below = path_join(path, *name);
		if (streq(*name, ".git")) {
			search_git_directory(search, listings->project, below);
			strv_add(&search->git_dirs, below);
		} else if (secret_rule_skips_directory(*name)) {
			strv_add(&search->skipped, below);
		} else if (depth < DOTENV_DEPTH) {
			search_directory(search, listings, below, depth + 1, must_read_all);
		}
	}
}

static void list_work_trees(const struct search *search, const char *project, const char *common, struct strv *tops)
{
	if (common)
		gitdir_location_list_work_trees(common, project, tops);
	vec_each(dir, &search->git_dirs) {
		AUTO_FREE char *absolute = path_join(project, *dir);
		if (!same_text(absolute, common))
			gitdir_location_list_work_trees(absolute, project, tops);
	}
}

void search_project(struct search *search, const struct workspace *workspace, const char *common)
{
	AUTO(listings) listings = { 0 };
	listings_open(&listings, workspace->project, workspace->sandbox->dir);
	/* The adapter hides a .env file that was missed, so a dead mount in the project need not stop its run. */
	bool must_read_all = workspace->sandbox->engine == ENGINE_KERNEL;
	search_directory(search, &listings, "", 0, must_read_all);
	AUTO(strv) tops = { 0 };
	list_work_trees(search, workspace->sandbox->project, common, &tops);
	vec_each(top, &tops)
		search_directory(search, &listings, *top, 0, must_read_all);
	listings_save(&listings);
}

bool search_is_ignored(struct host_rules *rules, const char *path)
{
	AUTO_FREE char *original = secret_rule_backup_of(path);
	return host_rules_match(rules, path) || history_was_ignored(rules->workspace.sandbox, path) ||
	       (original && redacted_is_dotenv(rules->workspace.project, original) &&
		host_rules_match(rules, original));
}

void search_free(struct search *search)
{
	strv_free(&search->files);
	strv_free(&search->skipped);
	strv_free(&search->git_dirs);
}
