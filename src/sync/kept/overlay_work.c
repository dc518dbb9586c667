#include "sync/kept/overlay_work.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/overlay_source.h"
#include "state/worktree_detect.h"

typedef void search_fn(int upper, const char *dest, const struct strv *known, struct strv *tops);

static void search_layers(const struct project *project, search_fn *search, const struct strv *known,
			  struct strv *tops)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int layers = dir_open(project->files.sandbox.dir, "overlays");
	if (layers >= 0)
		dir_list_no_links(layers, &names);
	vec_each(name, &names) {
		AUTO_FREE char *dest = overlay_source_dest(layers, *name);
		AUTO_FREE char *path = path_join(*name, "upper");
		AUTO_FD int upper = dest ? dir_walk(layers, path, false) : -1;
		if (upper >= 0)
			search(upper, dest, known, tops);
	}
}

static void search_edits(int upper, const char *dest, const struct strv *known, struct strv *tops)
{
	vec_each(top, known) {
		AUTO_FD int dir = path_within(*top, dest) ? dir_walk(upper, path_below(*top, dest), false) : -1;
		if (dir >= 0 && dir_is_empty(dir) != 1)
			strv_add(tops, *top);
	}
}

void mounted_worktrees_find_edited(const struct project *project, struct strv *tops)
{
	AUTO(strv) names = { 0 };
	AUTO(strv) known = { 0 };
	AUTO_FREE char *all = project->location.common ? path_join(project->location.common, "worktrees") : NULL;
	AUTO_FD int records = all ? dir_open(AT_FDCWD, all) : -1;
	if (records < 0 || dir_list(records, &names) < 0)
		return;
	vec_each(name, &names) {
		AUTO_FREE char *path = path_join(all, *name);
		AUTO_FD int record = dir_open(records, *name);
		char *top = work_tree_named_by(record, path);
		if (top)
			strv_take(&known, top);
	}
	search_layers(project, search_edits, &known, tops);
}

/* A package manager clones and checks out. Some begin a repository with one commit, which is logged as initial. */
static bool has_logged_commit(int upper, const char *top)
{
	AUTO(buf) log = { 0 };
	AUTO_FREE char *path = path_join(top, ".git/logs");
	AUTO_FD int logs = dir_walk(upper, path, false);
	AUTO_FD int file = logs < 0 ? -1 : file_open_regular(logs, "HEAD");
	if (file < 0)
		return false;
	return read_all(file, SMALL_FILE_LIMIT, &log) < 0 || strstr(buf_text(&log), "\tcommit: ") ||
	       strstr(buf_text(&log), "\tcommit (amend): ");
}

static void search_clones(int upper, const char *dest, const struct strv *known, struct strv *tops)
{
	AUTO(work_trees) trees = { 0 };
	work_trees_find_in(&trees, upper, dest, WORK_TREES_NESTED);
	vec_each(tree, &trees)
		if (has_logged_commit(upper, path_below(tree->top, dest)))
			strv_add(tops, tree->top);
}

void mounted_worktrees_find_clones(const struct project *project, struct strv *tops)
{
	search_layers(project, search_clones, NULL, tops);
}
