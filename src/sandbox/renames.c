#include "sandbox/renames.h"

#include <limits.h>
#include <linux/magic.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>

#include "base/path.h"
#include "base/text.h"
#include "sandbox/lift.h"
#include "sys/fd.h"

#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif

/* One side of a rename. */
struct operand {
	int dir;
	__u64 address;
};

/* The path through which init reaches what the caller named, or NULL. */
static char *locate(pid_t caller, struct operand operand)
{
	/* Split at the page's end, since the string may be the last thing mapped. */
	AUTO_FREE char *path = xcalloc(PATH_MAX + 1, 1);
	size_t first = PATH_MAX - operand.address % PATH_MAX;
	char *start = (char *)(uintptr_t)operand.address; /* NOLINT(performance-no-int-to-ptr) */
	struct iovec remote[] = { { start, first }, { start + first, PATH_MAX - first } };
	if (process_vm_readv(caller, &(struct iovec){ path, PATH_MAX }, 1, remote, 2, 0) <= 0)
		return NULL;

	for (size_t len = strlen(path); len > 1 && path[len - 1] == '/'; len--)
		path[len - 1] = '\0';
	if (*path == '/')
		return xasprintf("/proc/%d/root%s", caller, path);
	if (operand.dir == AT_FDCWD)
		return xasprintf("/proc/%d/cwd/%s", caller, path);
	return xasprintf("/proc/%d/fd/%d/%s", caller, operand.dir, path);
}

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

static void prepare(pid_t caller, struct operand moving, struct operand other)
{
	AUTO_FREE char *path = locate(caller, moving);
	struct stat status;
	if (!path || lstat(path, &status) < 0 || !S_ISDIR(status.st_mode))
		return;

	const char *name = path_name(path);
	AUTO_FREE char *other_path = locate(caller, other);
	AUTO_FREE char *parent_path = path_parent(path);
	AUTO_FD int parent = open(parent_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (other_path && parent >= 0 && !streq(name, ".") && !streq(name, "..") &&
	    on_same_overlay(parent, other_path))
		lift_directory(parent, name);
}

void renames_serve(int listener)
{
	struct seccomp_notif call = { 0 };
	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
		return;

	const __u64 *args = call.data.args;
	bool plain = call.data.nr == seccomp_syscall_resolve_name_arch(call.data.arch, "rename");
	bool flagged = call.data.nr == seccomp_syscall_resolve_name_arch(call.data.arch, "renameat2");
	struct operand from = { plain ? AT_FDCWD : (int)args[0], args[plain ? 0 : 1] };
	struct operand to = { plain ? AT_FDCWD : (int)args[2], args[plain ? 1 : 3] };
	prepare((pid_t)call.pid, from, to);
	if (flagged && (args[4] & RENAME_EXCHANGE))
		prepare((pid_t)call.pid, to, from);

	struct seccomp_notif_resp answer = { .id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}
