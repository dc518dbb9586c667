#include "state/worktree_detect.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"

/* Where a file of one line leads from dir, which is at path. NULL sets errno. */
static char *read_pointer(int dir, const char *path, const char *name, const char *prefix)
{
	AUTO(buf) text = { 0 };
	AUTO_FD int file = file_open_regular(dir, name);
	if (file < 0 || read_all(file, SMALL_FILE_LIMIT, &text) < 0)
		return NULL;
	const char *named = text.len ? text_after(text_trim(text.data), prefix) : NULL;
	errno = EINVAL;
	return named && *named ? path_absolute(path, named) : NULL;
}

static bool is_git_directory(int dir)
{
	return file_exists(dir, "HEAD") && file_exists(dir, "objects");
}

bool work_tree_at(int dir, const char *top, char **record)
{
	AUTO_FD int own = dir_open(dir, ".git");
	bool is_file = own < 0 && errno == ENOTDIR;
	AUTO_FREE char *named = is_file ? read_pointer(dir, top, ".git", "gitdir: ") : NULL;
	bool is_one =
		own >= 0 ? is_git_directory(own) : named || errno == EACCES || errno == EIO || errno == EMFILE;
	if (record)
		*record = take_ptr(&named);
	return is_one;
}

char *work_tree_common(const char *record)
{
	AUTO_FREE char *all = record ? path_parent(record) : NULL;
	return all && streq(path_name(all), "worktrees") ? path_parent(all) : NULL;
}

char *work_tree_named_by(int record, const char *path)
{
	AUTO_FREE char *entry = record < 0 ? NULL : read_pointer(record, path, "gitdir", "");
	return entry ? path_parent(entry) : NULL;
}

static void visit(struct work_trees *found, int dir, const char *path, int flags, int depth);

static void visit_all(struct work_trees *found, int dir, const char *path, int flags, int depth)
{
	AUTO(strv) dirs = { 0 };
	AUTO(strv) others = { 0 };
	if (dir_list_apart(dir, &dirs, &others) < 0 && errno != ENOENT)
		vec_push(found, (struct work_tree){ xstrdup(path) });
	strv_sort(&dirs);
	vec_each(name, &dirs) {
		AUTO_FREE char *child = path_join(path, *name);
		if (!streq(*name, ".git"))
			visit(found, dir, child, flags, depth);
	}
}

static void visit(struct work_trees *found, int dir, const char *path, int flags, int depth)
{
	const char *name = path_name(path);
	if (flags & WORK_TREES_FIX_MODES)
		file_open_up(dir, name, S_IRUSR | S_IXUSR);
	AUTO_FD int below = dir_open(dir, name);
	if (below < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP))
		return;
	char *record = NULL;
	bool is_one = below < 0 || work_tree_at(below, path, &record) ||
		      (is_git_directory(below) &&
		       (streq(name, ".git") || file_exists(below, "index") || file_exists(below, "worktrees")));
	if (is_one)
		vec_push(found, (struct work_tree){ xstrdup(path), record });
	if (below >= 0 && depth < TREE_DEPTH_LIMIT && (!is_one || (flags & WORK_TREES_NESTED)))
		visit_all(found, below, path, flags, depth + 1);
}

void work_trees_find(struct work_trees *found, int dir, const char *path, int flags)
{
	visit(found, dir, path, flags, 0);
}

void work_trees_find_in(struct work_trees *found, int dir, const char *path, int flags)
{
	if (dir >= 0)
		visit_all(found, dir, path, flags, 0);
}

void work_trees_free(struct work_trees *trees)
{
	vec_each(tree, trees) {
		free(tree->top);
		free(tree->record);
	}
	free(trees->items);
}
