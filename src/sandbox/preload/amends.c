/*
 * Loaded into fuse-overlayfs, which counts on a project that never changes below it. The watch makes it forget what
 * has changed; these keep it sound in the moment before. A daemon that is linked statically goes without.
 */
#define FUSE_USE_VERSION 35

#include <dlfcn.h>
#include <fuse_lowlevel.h>
#include <limits.h>
#include <linux/fuse.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "sandbox/mender.h"

/* A bit that no real device's minor number has, nor any count of nanoseconds. */
enum { NO_DIRECTORY = 1 << 30 };

/* Where the daemon looked last. It has one thread. */
static int last_layer = -1;

/*
 * Declines READDIRPLUS. There one entry that the host has just deleted fails all the others, and the daemon then
 * takes them to be in use for good: the directory can read as empty for the rest of the run. The answer to INIT is
 * the first thing that libfuse writes.
 */
ssize_t writev(int fd, const struct iovec *iovec, int count)
{
	static bool answered;
	if (!answered && count == 2 && iovec[0].iov_len == sizeof(struct fuse_out_header) &&
	    iovec[1].iov_len == sizeof(struct fuse_init_out)) {
		struct fuse_init_out *answer = iovec[1].iov_base;
		if (answer->major == FUSE_KERNEL_VERSION)
			answer->flags &= ~(FUSE_DO_READDIRPLUS | FUSE_READDIRPLUS_AUTO);
	}
	answered = true;
	return syscall(SYS_writev, fd, iovec, count);
}

/* A hash of the path of what fd has open, or 0 outside the project. The kernel gives no longer a path than this. */
static unsigned place_in_project(int fd)
{
	char link[sizeof("/proc/self/fd/-2147483648")];
	char place[PATH_MAX];
	ssize_t len =
		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd) < 0 ? -1 : readlink(link, place, PATH_MAX);
	if (len < (ssize_t)strlen(DAEMON_LOWER) || memcmp(place, DAEMON_LOWER, strlen(DAEMON_LOWER)) != 0)
		return 0;
	unsigned hash = 0x811c9dc5U;
	for (ssize_t i = 0; i < len; i++)
		hash = (hash ^ (unsigned char)place[i]) * 0x1000193U;
	return hash | 1;
}

/*
 * The daemon would serve a deleted file for the one that got its inode number, and a moved one's old place for its
 * new one. It knows both by device and number, and shows only the number, so the device can carry what tells them
 * apart.
 */
int statx(int dirfd, const char *path, int flags, unsigned mask, struct statx *buf)
{
	last_layer = dirfd;
	if (syscall(SYS_statx, dirfd, path, flags, mask | STATX_TYPE | STATX_BTIME, buf) < 0)
		return -1;
	if (buf->stx_mask & STATX_BTIME) {
		buf->stx_dev_major ^= (unsigned)buf->stx_btime.tv_sec;
		buf->stx_dev_minor ^= buf->stx_btime.tv_nsec;
	}
	if (!S_ISDIR(buf->stx_mode))
		buf->stx_dev_minor |= NO_DIRECTORY;
	if (!*path)
		buf->stx_dev_major ^= place_in_project(dirfd);
	return 0;
}

/*
 * For a name that it remembers as a file, it reports the directory that the host has put in its place, and crashes
 * when asked what is in it. An error here would leave it remembering for good, so the name stays a file until it is
 * forgotten.
 */
int fuse_reply_entry(fuse_req_t req, const struct fuse_entry_param *e)
{
	static typeof(fuse_reply_entry) *reply;
	if (!reply)
		reply = (typeof(reply))dlsym(RTLD_NEXT, "fuse_reply_entry");
	struct fuse_entry_param entry = *e;
	if (S_ISDIR(entry.attr.st_mode) && (minor(entry.attr.st_dev) & NO_DIRECTORY) &&
	    place_in_project(last_layer))
		entry.attr.st_mode = S_IFREG;
	return reply(req, &entry);
}
