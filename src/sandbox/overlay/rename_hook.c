#include "sandbox/overlay/rename_hook.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sandbox/overlay/copy_up_dir.h"
#include "sandbox/overlay/fallocate_hook.h"
#include "sandbox/overlay/rename_dir.h"
#include "sandbox/overlay/seccomp_notify.h"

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

/* Without an answer the run is ending. EXDEV would then have mv start on a copy, and leave half of it. */
static int make_movable(int parent, const char *name, int moves)
{
	AUTO_FREE char *link = fd_path(parent);
	AUTO_FREE char *above = link_read(AT_FDCWD, link);
	AUTO_FREE char *path = above ? path_join(above, name) : NULL;
	int needs_copy_up = path ? rename_dir_needs_copy_up(moves, path) : 0;
	if (needs_copy_up > 0)
		kernel_copy_up_directory(parent, name);
	return needs_copy_up < 0 ? EIO : 0;
}

/* A lift strands whoever is in the directory, so a rename that is bound to fail gets its errno instead. */
static int prepare(const char *path, const char *other_path, unsigned flags, int moves)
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
		failure = make_movable(parent, path_name(path), moves);
	return failure;
}

void rename_hook_serve(int listener, int moves)
{
	AUTO(notified_call) call = { 0 };
	if (notified_call_receive(&call, listener) < 0)
		return;
	if (call.file) {
		fallocate_hook_serve(&call);
		return;
	}
	int failure = call.from ? prepare(call.from, call.to, call.flags, moves) : 0;
	if (call.from && (call.flags & RENAME_EXCHANGE))
		prepare(call.to, call.from, call.flags, moves);
	if (failure)
		notified_call_finish(&call, failure);
	else
		notified_call_continue(&call);
}
