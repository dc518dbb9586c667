#include "base/sys/tree.h"

#include <dirent.h>
#include <errno.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/path.h"
#include "base/text.h"

int dir_open(int dir, const char *name)
{
	return openat(dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

int dir_ensure(int dir, const char *name)
{
	int fd = dir_open(dir, name);
	if (fd >= 0 || errno != ENOENT)
		return fd;
	return mkdirat(dir, name, 0700) < 0 && errno != EEXIST ? -1 : dir_open(dir, name);
}

int dir_open_locked(int dir, const char *name, int how)
{
	AUTO_FD int locked = dir_open(dir, name);
	if (locked < 0 || TEMP_FAILURE_RETRY(flock(locked, how)) < 0)
		return -1;
	AUTO_FD int named = dir_open(dir, name);
	bool same = fd_same_file(named, locked);
	errno = ENOENT;
	return same ? take_fd(&locked) : -1;
}

int dir_walk(int root, const char *path, bool create)
{
	AUTO_FREE char *copy = xstrdup(*path ? path : ".");
	AUTO_FD int dir = -1;
	char *rest = copy;
	for (const char *name; (name = strsep(&rest, "/"));) {
		int from = dir < 0 ? root : dir;
		if (streq(name, "..")) {
			errno = EXDEV;
			return -1;
		}
		if (replace_fd(&dir, create ? dir_ensure(from, name) : dir_open(from, name)) < 0)
			return -1;
	}
	return take_fd(&dir);
}

int open_beneath(int root, const char *path, int flags, unsigned resolve)
{
	struct open_how how = { .flags = flags | O_NOFOLLOW | O_CLOEXEC,
				.resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | resolve };
	return (int)syscall(SYS_openat2, root, *path ? path : ".", &how, sizeof(how));
}

static bool is_directory(int dir, const char *name, unsigned char type)
{
	struct stat status;
	return type == DT_DIR || (type == DT_UNKNOWN && fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
				  S_ISDIR(status.st_mode));
}

/* Directories go to dirs, unless that is NULL. */
static int read_names(int dir, bool with_links, size_t most, struct strv *names, struct strv *dirs)
{
	_Alignas(struct dirent64) char batch[16384];
	if (lseek(dir, 0, SEEK_SET) < 0)
		return -1;

	while (names->len < most) {
		ssize_t got = getdents64(dir, batch, sizeof(batch));
		if (got <= 0)
			return (int)got;
		for (ssize_t at = 0; at < got;) {
			const struct dirent64 *entry = (const void *)(batch + at);
			const char *name = batch + at + offsetof(struct dirent64, d_name);
			if (!streq(name, ".") && !streq(name, "..") && (with_links || entry->d_type != DT_LNK))
				strv_add(dirs && is_directory(dir, name, entry->d_type) ? dirs : names, name);
			at += entry->d_reclen;
		}
	}
	return 0;
}

int dir_list(int dir, struct strv *names)
{
	if (read_names(dir, true, (size_t)-1, names, NULL) < 0)
		return -1;
	strv_sort(names);
	return 0;
}

int dir_list_no_links(int dir, struct strv *names)
{
	return read_names(dir, false, (size_t)-1, names, NULL);
}

int dir_list_apart(int dir, struct strv *dirs, struct strv *others)
{
	return read_names(dir, true, (size_t)-1, others, dirs);
}

int dir_is_empty(int dir)
{
	AUTO(strv) names = { 0 };
	return read_names(dir, true, 1, &names, NULL) < 0 ? -1 : names.len == 0;
}

int dir_flush(int dir)
{
	return fsync(dir) < 0 && errno != EINVAL ? -1 : 0;
}

int dir_make_path(const char *path)
{
	if (mkdir(path, 0700) == 0 || errno == EEXIST)
		return 0;
	AUTO_FREE char *parent = path_parent(path);
	if (errno != ENOENT || !*parent || dir_make_path(parent) < 0)
		return -1;
	return mkdir(path, 0700) < 0 && errno != EEXIST ? -1 : 0;
}

struct removal {
	int top;
	unsigned long hoisted;
};

/* A subtree too deep to descend into moves up to the top, where a later pass finds it. */
static int move_to_top(struct removal *removal, int dir, const char *name)
{
	for (;;) {
		AUTO_FREE char *fresh = xasprintf("deep-%lu", removal->hoisted++);
		if (renameat(dir, name, removal->top, fresh) == 0)
			return 0;
		if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR)
			return -1;
	}
}

static int remove_entry(struct removal *removal, int parent, const char *name, int depth)
{
	if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
		return 0;
	if (errno != EISDIR)
		return -1;

	/* Only if need be: what a kill leaves behind should keep its mode. */
	if (faccessat(parent, name, R_OK | W_OK | X_OK, AT_EACCESS | AT_SYMLINK_NOFOLLOW) < 0 && errno == EACCES &&
	    fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	if (depth == TREE_DEPTH_LIMIT / 4)
		return move_to_top(removal, parent, name);

	AUTO_FD int dir = dir_open(parent, name);
	if (dir < 0)
		return -1;
	if (depth == 0)
		removal->top = dir;

	unsigned long hoisted;
	do {
		hoisted = removal->hoisted;
		AUTO(strv) names = { 0 };
		if (read_names(dir, true, (size_t)-1, &names, NULL) < 0)
			return -1;
		vec_each(child, &names)
			if (remove_entry(removal, dir, *child, depth + 1) < 0)
				return -1;
	} while (depth == 0 && hoisted != removal->hoisted);
	return unlinkat(parent, name, AT_REMOVEDIR);
}

int tree_remove(int dir, const char *name)
{
	return remove_entry(&(struct removal){ .top = -1 }, dir, name, 0);
}

int dir_clear(int dir)
{
	AUTO(strv) names = { 0 };
	int result = dir_list(dir, &names);
	for (size_t i = 0; result == 0 && i < names.len; i++)
		result = tree_remove(dir, names.items[i]);
	return result;
}

static uint64_t size_below(int dir, int depth);

static uint64_t entry_size(int dir, const char *name, int depth)
{
	struct stat status;
	if (fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	AUTO_FD int below = S_ISDIR(status.st_mode) ? dir_open(dir, name) : -1;
	return (uint64_t)status.st_blocks * 512 + size_below(below, depth + 1);
}

static uint64_t size_below(int dir, int depth)
{
	AUTO(strv) names = { 0 };
	uint64_t bytes = 0;
	if (dir >= 0 && depth < TREE_DEPTH_LIMIT)
		read_names(dir, true, (size_t)-1, &names, NULL);
	vec_each(name, &names)
		bytes += entry_size(dir, *name, depth);
	return bytes;
}

uint64_t tree_entry_size(int dir, const char *name)
{
	return entry_size(dir, name, 0);
}

uint64_t tree_size(int dir)
{
	return size_below(dir, 0);
}

int cursor_parent(struct cursor *cursor, const char *path, bool create)
{
	AUTO_FREE char *parent = path_parent(path);
	const char *rest = cursor->dir >= 0 ? path_below(parent, cursor->path) : NULL;
	if (rest && !*rest)
		return cursor->dir;

	int dir = rest ? dir_walk(cursor->dir, rest, create) : dir_walk(cursor->root, parent, create);
	replace_text(&cursor->path, take_ptr(&parent));
	return replace_fd(&cursor->dir, dir);
}

void cursor_free(struct cursor *cursor)
{
	close_fd(&cursor->dir);
	replace_text(&cursor->path, NULL);
}
