#include "state/reviews.h"

#include <errno.h>
#include <stdio.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"

#define SET_ASIDE ".synced"

static char *dir_of(const struct sandbox *sandbox)
{
	const char *path = sandbox_original(sandbox)->path;
	AUTO_FREE char *state = path_parent(path);
	return xasprintf("%s/reviews/%s", state, path_name(path));
}

static char *path_of(const struct sandbox *sandbox, const char *name)
{
	AUTO_FREE char *dir = dir_of(sandbox);
	return path_join(dir, name);
}

static int open_dir(const struct sandbox *sandbox)
{
	AUTO_FREE char *dir = dir_of(sandbox);
	return dir_open(AT_FDCWD, dir);
}

bool reviews_have(const struct sandbox *sandbox, const char *name)
{
	AUTO_FREE char *path = path_of(sandbox, name);
	return sandbox->dir >= 0 && (file_exists(AT_FDCWD, path) || errno != ENOENT);
}

int64_t reviews_latest_time(const struct sandbox *sandbox)
{
	AUTO_FREE char *path = path_of(sandbox, REVIEW_LATEST);
	struct stat status;
	file_status(AT_FDCWD, path, &status);
	return (int64_t)status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec;
}

int reviews_touch(const struct sandbox *sandbox, const char *name)
{
	AUTO_FREE char *path = path_of(sandbox, name);
	return utimensat(AT_FDCWD, path, NULL, 0);
}

int reviews_read(const struct sandbox *sandbox, const char *name, struct buf *out)
{
	AUTO_FREE char *path = path_of(sandbox, name);
	return file_read(AT_FDCWD, path, SIZE_MAX, out);
}

int reviews_write(const struct sandbox *sandbox, const char *name, const void *data, size_t len)
{
	AUTO_FREE char *path = dir_of(sandbox);
	AUTO_FD int dir = open_dir(sandbox);
	if (dir < 0 && (dir_make_path(path) < 0 || (dir = open_dir(sandbox)) < 0))
		return -1;
	if (file_replace(dir, name, data, len, false) == 0)
		return 0;
	int failure = errno;
	mknodat(dir, name, S_IFREG | 0600, 0);
	errno = failure;
	return -1;
}

void reviews_forget(const struct sandbox *sandbox, const char *name)
{
	AUTO_FREE char *path = path_of(sandbox, name);
	file_remove(AT_FDCWD, path);
}

void reviews_set_aside(const struct sandbox *sandbox)
{
	AUTO_FD int dir = open_dir(sandbox);
	renameat(dir, REVIEW_LATEST, dir, REVIEW_LATEST SET_ASIDE);
	renameat(dir, REVIEW_ON_TERMINAL, dir, REVIEW_ON_TERMINAL SET_ASIDE);
}

void reviews_bring_back(const struct sandbox *sandbox)
{
	AUTO_FD int dir = open_dir(sandbox);
	rename_to_vacant(dir, REVIEW_LATEST SET_ASIDE, dir, REVIEW_LATEST);
	rename_to_vacant(dir, REVIEW_ON_TERMINAL SET_ASIDE, dir, REVIEW_ON_TERMINAL);
}

void reviews_drop_set_aside(const struct sandbox *sandbox)
{
	AUTO_FD int dir = open_dir(sandbox);
	file_remove(dir, REVIEW_LATEST SET_ASIDE);
	file_remove(dir, REVIEW_ON_TERMINAL SET_ASIDE);
}

int reviews_move(const struct sandbox *from, const struct sandbox *to)
{
	AUTO_FREE char *old = dir_of(from);
	AUTO_FREE char *new = dir_of(to);
	if (!file_exists(AT_FDCWD, old))
		return 0;
	return tree_remove(AT_FDCWD, new) < 0 ? -1 : rename(old, new);
}

void reviews_remove(const struct sandbox *sandbox)
{
	AUTO_FREE char *dir = dir_of(sandbox);
	AUTO_FREE char *all = path_parent(dir);
	tree_remove(AT_FDCWD, dir);
	rmdir(all);
}
