#include "run/init/rename_dir.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/vfs.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sandbox/init_config.h"

static int move_directory(int from_parent, const char *from_name, int to_parent, const char *to_name, int depth);

static int move_contents(int from, int to, int depth)
{
	AUTO(strv) names = { 0 };
	if (dir_list(from, &names) < 0)
		return -1;
	vec_each(name, &names)
		if (!streq(*name, COPY_UP_SCRATCH) && renameat2(from, *name, to, *name, RENAME_NOREPLACE) < 0 &&
		    move_directory(from, *name, to, *name, depth + 1) < 0)
			return -1;
	return 0;
}

/* Opens a directory that is to be emptied, whatever its mode. A mount point cannot move, nor what lies in it. */
static int open_source(int parent, const char *name, struct stat *status)
{
	struct stat above;
	if (fstatat(parent, name, status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISDIR(status->st_mode) ||
	    fstat(parent, &above) < 0 || above.st_dev != status->st_dev)
		return -1;
	bool is_closed = (status->st_mode & S_IRWXU) != S_IRWXU;
	return is_closed && fchmodat(parent, name, (status->st_mode & ALLPERMS) | S_IRWXU, 0) < 0
		       ? -1
		       : dir_open(parent, name);
}

/* Moves entry by entry, so that nothing is ever in neither place. The target may exist, which lets it be undone. */
static int move_directory(int from_parent, const char *from_name, int to_parent, const char *to_name, int depth)
{
	struct stat status;
	AUTO_FD int from = depth > TREE_DEPTH_LIMIT ? -1 : open_source(from_parent, from_name, &status);
	if (from < 0)
		return -1;
	bool is_open = !file_exists(to_parent, to_name) || fchmodat(to_parent, to_name, S_IRWXU, 0) == 0;
	AUTO_FD int to = is_open ? dir_ensure(to_parent, to_name) : -1;
	int result = to < 0 ? -1 : move_contents(from, to, depth);
	if (to >= 0)
		file_copy_attributes(from, &status, to);
	if (result == 0 && unlinkat(from_parent, from_name, AT_REMOVEDIR) == 0)
		return 0;
	fchmod(from, status.st_mode & ALLPERMS);
	return -1;
}

/* A rename onto a directory that is not empty moves nothing, but the engine refuses with EXDEV first. */
static bool needs_copy_up(int parent, const char *name)
{
	AUTO_FD int dir = mkdirat(parent, COPY_UP_SCRATCH, 0700) < 0 ? -1 : dir_open(parent, COPY_UP_SCRATCH);
	if (dir < 0)
		return false;
	bool needed = mkdirat(dir, "filler", 0700) == 0 && renameat(parent, name, parent, COPY_UP_SCRATCH) < 0 &&
		      errno == EXDEV;
	unlinkat(dir, "filler", AT_REMOVEDIR);
	unlinkat(parent, COPY_UP_SCRATCH, AT_REMOVEDIR);
	return needed;
}

/*
 * Rebuilds a directory of the lower layer in the upper one, under the same name. Its entries move one by one, so
 * this is the last resort. It works through the overlay, with no privilege, and backs out on failure.
 */
static void rebuild_directory(int parent, const char *name)
{
	struct stat status;
	AUTO_FD int dir = needs_copy_up(parent, name) ? open_source(parent, name, &status) : -1;
	if (dir < 0)
		return;
	AUTO_FD int scratch = mkdirat(dir, COPY_UP_SCRATCH, 0700) < 0 ? -1 : dir_open(dir, COPY_UP_SCRATCH);
	bool is_beside = scratch >= 0 && move_contents(dir, scratch, 0) == 0 &&
			 renameat2(dir, COPY_UP_SCRATCH, parent, COPY_UP_SCRATCH, RENAME_NOREPLACE) == 0;
	if (is_beside && renameat(parent, COPY_UP_SCRATCH, parent, name) == 0) {
		file_copy_attributes(dir, &status, scratch);
		return;
	}
	if (scratch >= 0 && move_contents(scratch, dir, 0) == 0)
		unlinkat(is_beside ? parent : dir, COPY_UP_SCRATCH, AT_REMOVEDIR);
	file_copy_attributes(dir, &status, dir);
}

static bool on_same_overlay(int parent, const char *other_path)
{
	AUTO_FREE char *other_parent = path_parent(other_path);
	struct stat here;
	struct stat there;
	struct statfs kind;
	return fstat(parent, &here) == 0 && stat(other_parent, &there) == 0 && here.st_dev == there.st_dev &&
	       fstatfs(parent, &kind) == 0 && kind.f_type == OVERLAYFS_SUPER_MAGIC;
}

static bool is_directory(const char *path, struct stat *status)
{
	const char *name = path_name(path);
	return !streq(name, ".") && !streq(name, "..") && lstat(path, status) == 0 && S_ISDIR(status->st_mode);
}

static bool lies_within(const char *path, const char *dir)
{
	AUTO_FREE char *parent = path_parent(path);
	AUTO_FREE char *real_parent = realpath(parent, NULL);
	AUTO_FREE char *real_dir = realpath(dir, NULL);
	return real_parent && real_dir && path_within(real_parent, real_dir);
}

/* The errno of a rename that its target rules out, in the kernel's order of checks; or 0. */
static int obstacle(const char *path, const struct stat *source, const char *target, unsigned flags)
{
	struct stat status;
	if ((flags & RENAME_EXCHANGE) || lstat(target, &status) < 0)
		return 0;
	if (flags & RENAME_NOREPLACE)
		return EEXIST;
	if (lies_within(target, path))
		return EINVAL;
	if (!S_ISDIR(status.st_mode))
		return ENOTDIR;
	AUTO_FD int dir =
		is_directory(target, &status) && status.st_ino != source->st_ino ? dir_open(AT_FDCWD, target) : -1;
	return dir >= 0 && dir_is_empty(dir) == 0 ? ENOTEMPTY : 0;
}

/* Once it is copied up, a directory that the lower layer has too shows a link count of 1. So do all on Btrfs. */
static bool may_be_lower(int parent, const char *name, struct stat *status)
{
	struct timespec times[] = { status->st_atim, { .tv_nsec = UTIME_OMIT } };
	return utimensat(parent, name, times, AT_SYMLINK_NOFOLLOW) < 0 ||
	       fstatat(parent, name, status, AT_SYMLINK_NOFOLLOW) < 0 || status->st_nlink == 1;
}

/*
 * Has the supervisor copy up the directory at path (sync/files/kernel_rename.h). Returns 1 if it is left to be
 * rebuilt here, and -1 if no answer comes. Attach processes share the socket, so each request brings its own for
 * the answer.
 */
static int ask_supervisor(int renames, const char *path)
{
	if (renames == RENAMES_UNAIDED)
		return 1;
	AUTO_FD int answer = -1;
	AUTO_FD int theirs = -1;
	if (packet_pair(&answer, &theirs) < 0)
		return -1;
	if (packet_send(renames, path, strlen(path), &theirs, 1) < 0)
		return -1;
	close_fd(&theirs);
	bool needs_copy_up;
	return TEMP_FAILURE_RETRY(recv(answer, &needs_copy_up, sizeof(needs_copy_up), 0)) > 0 ? needs_copy_up : -1;
}

/* Without an answer the run is ending. EXDEV would then have mv start on a copy, and leave half of it. */
static int make_movable(int parent, const char *name, int renames)
{
	AUTO_FREE char *link = fd_path(parent);
	AUTO_FREE char *above = link_read(AT_FDCWD, link);
	AUTO_FREE char *path = above ? path_join(above, name) : NULL;
	int needs_copy_up = path ? ask_supervisor(renames, path) : 0;
	if (needs_copy_up > 0)
		rebuild_directory(parent, name);
	return needs_copy_up < 0 ? EIO : 0;
}

/* Rebuilding strands whoever is in the directory, so a rename that is bound to fail gets its errno instead. */
int rename_dir_prepare(const char *path, const char *other_path, unsigned flags, int renames)
{
	struct stat status;
	if (!is_directory(path, &status))
		return 0;

	AUTO_FREE char *parent_path = path_parent(path);
	AUTO_FD int parent = open(parent_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (parent < 0 || !on_same_overlay(parent, other_path))
		return 0;
	int failure = obstacle(path, &status, other_path, flags);
	if (!failure && may_be_lower(parent, path_name(path), &status))
		failure = make_movable(parent, path_name(path), renames);
	return failure;
}
