#include "run/init/seccomp_notify.h"

#include <errno.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/sys/fd.h"
#include "run/init/rename_dir.h"
#include "sandbox/filters/filters.h"

struct notified_call {
	uint64_t id;
	/* What the caller named, as paths through /proc. Both are NULL if its memory cannot be read. */
	char *from;
	char *to;
	unsigned flags; /* RENAME_*, or FALLOC_FL_* */
	/* Of an fallocate(); else NULL. */
	char *file;
	uint64_t offset;
	uint64_t length;
};

static char *locate(pid_t caller, int dir, uint64_t address)
{
	/* Split at the page's end, since the string may be the last thing mapped. */
	AUTO_FREE char *path = xcalloc(PATH_MAX + 1, 1);
	size_t first = PATH_MAX - address % PATH_MAX;
	char *start = (char *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
	struct iovec remote[] = { { start, first }, { start + first, PATH_MAX - first } };
	if (process_vm_readv(caller, &(struct iovec){ path, PATH_MAX }, 1, remote, 2, 0) <= 0 || !*path)
		return NULL;

	for (size_t len = strlen(path); len > 1 && path[len - 1] == '/'; len--)
		path[len - 1] = '\0';
	if (*path == '/')
		return xasprintf("/proc/%d/root%s", caller, path);
	if (dir == AT_FDCWD)
		return xasprintf("/proc/%d/cwd/%s", caller, path);
	return xasprintf("/proc/%d/fd/%d/%s", caller, dir, path);
}

/* Takes the next waiting call. Returns -1 if its caller has gone meanwhile. */
static int notified_call_receive(struct notified_call *call, int listener)
{
	struct seccomp_notif held = { 0 };
	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &held) < 0)
		return -1;

	const __u64 *args = held.data.args;
	if (held.data.arch == rename_numbers[0].architecture && held.data.nr == SYS_fallocate) {
		*call = (struct notified_call){ .id = held.id,
						.flags = (unsigned)args[1],
						.file = xasprintf("/proc/%u/fd/%d", held.pid, (int)args[0]),
						.offset = args[2],
						.length = args[3] };
		return 0;
	}
	const struct rename_numbers *numbers = &rename_numbers[held.data.arch != rename_numbers[0].architecture];
	bool plain = held.data.nr == numbers->rename;
	bool flagged = held.data.nr == numbers->renameat2;
	*call = (struct notified_call){ .id = held.id, .flags = flagged ? (unsigned)args[4] : 0 };
	AUTO_FREE char *from = locate((pid_t)held.pid, plain ? AT_FDCWD : (int)args[0], args[plain ? 0 : 1]);
	call->to = from ? locate((pid_t)held.pid, plain ? AT_FDCWD : (int)args[2], args[plain ? 1 : 3]) : NULL;
	/* If the caller has died meanwhile, its pid may have led to another process. */
	call->from =
		call->to && ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &held.id) == 0 ? take_ptr(&from) : NULL;
	return 0;
}

static void notified_call_free(struct notified_call *call)
{
	free(call->from);
	free(call->to);
	free(call->file);
}

/* A quarter of the default reserve. Above that the supervisor stops the run, and says why. */
static uint64_t least_free_space(uint64_t size)
{
	enum { MOST = 256 << 20, SHARE = 80 };
	return MIN(MOST, size / SHARE);
}

/* fallocate() takes any amount of a disk at once, so no look at the free space could come in time. */
static bool would_fill_up(const struct notified_call *call)
{
	AUTO_FD int file = open(call->file, O_PATH | O_CLOEXEC);
	struct stat status;
	struct statvfs disk;
	if (file < 0 || fstat(file, &status) < 0 || fstatvfs(file, &disk) < 0 || !S_ISREG(status.st_mode) ||
	    !disk.f_blocks || call->offset > INT64_MAX || call->length > INT64_MAX ||
	    (call->flags & (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_COLLAPSE_RANGE | FALLOC_FL_INSERT_RANGE)))
		return false;
	uint64_t end = call->offset + call->length;
	uint64_t held = (uint64_t)status.st_blocks * 512;
	uint64_t wanted = MIN(call->length, end - MIN(end, held));
	return wanted && wanted + least_free_space(disk.f_blocks * disk.f_frsize) > disk.f_bavail * disk.f_frsize;
}

void seccomp_notify_serve(int listener, int renames)
{
	AUTO(notified_call) call = { 0 };
	if (notified_call_receive(&call, listener) < 0)
		return;
	int failure = call.file && would_fill_up(&call) ? ENOSPC : 0;
	if (call.from)
		failure = rename_dir_prepare(call.from, call.to, call.flags, renames);
	if (call.from && (call.flags & RENAME_EXCHANGE))
		rename_dir_prepare(call.to, call.from, call.flags, renames);

	struct seccomp_notif_resp answer = { .id = call.id,
					     .error = -failure,
					     .flags = failure ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE };
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}
