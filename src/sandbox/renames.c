#include "sandbox/renames.h"

#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/path.h"
#include "base/text.h"
#include "sandbox/call.h"
#include "sandbox/lift.h"
#include "sys/fd.h"

#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif

static bool on_same_overlay(int parent, const char *other_path)
{
	AUTO_FREE char *other_parent = path_parent(other_path);
	struct stat here;
	struct stat there;
	struct statfs kind;
	return fstat(parent, &here) == 0 && stat(other_parent, &there) == 0 && here.st_dev == there.st_dev &&
	       fstatfs(parent, &kind) == 0 &&
	       (kind.f_type == OVERLAYFS_SUPER_MAGIC || kind.f_type == FUSE_SUPER_MAGIC);
}

static void prepare(const char *path, const char *other_path)
{
	struct stat status;
	if (lstat(path, &status) < 0 || !S_ISDIR(status.st_mode))
		return;

	const char *name = path_name(path);
	AUTO_FREE char *parent_path = path_parent(path);
	AUTO_FD int parent = open(parent_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (parent >= 0 && !streq(name, ".") && !streq(name, "..") && on_same_overlay(parent, other_path))
		lift_directory(parent, name);
}

void renames_serve(int listener)
{
	AUTO(call) call = { 0 };
	if (call_receive(&call, listener) < 0)
		return;
	if (call.from)
		prepare(call.from, call.to);
	if (call.from && (call.flags & RENAME_EXCHANGE))
		prepare(call.to, call.from);
	call_continue(&call);
}
