#include "sandbox/overlay/fallocate_hook.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/sys/fd.h"

/* A quarter of the default reserve. Above that the supervisor stops the run, and says why. */
static uint64_t least_room(uint64_t size)
{
	enum { MOST = 256 << 20, SHARE = 80 };
	return MIN(MOST, size / SHARE);
}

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
	return wanted && wanted + least_room(disk.f_blocks * disk.f_frsize) > disk.f_bavail * disk.f_frsize;
}

void fallocate_hook_serve(const struct notified_call *call)
{
	if (would_fill_up(call))
		notified_call_finish(call, ENOSPC);
	else
		notified_call_continue(call);
}
