/*
 * Loaded into fuse-overlayfs, for what it has no options for. Above all it counts on a project that never changes
 * below it. The watch makes it forget what has changed; these keep it sound in the moment before. A daemon that is
 * linked statically goes without.
 */
#define FUSE_USE_VERSION 35

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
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

/* The daemon has one thread. */
static bool answered;
static unsigned own_file; /* a hash of the path at which this request has found a file in the upper layer */
static bool in_project;   /* what it examined last */

/*
 * Before it answers, it examines every entry of the top directory, which for thousands takes longer than all the
 * rest of a start. A few are enough: overlay_awaken() makes it forget them, and with that, that it knew them all.
 */
struct dirent64 *readdir64(DIR *dirp)
{
	enum { ENOUGH = 16 };
	static typeof(readdir64) *next;
	static unsigned early;
	if (!next)
		next = (typeof(next))dlsym(RTLD_NEXT, "readdir64");
	if (!answered && ++early > ENOUGH && dlsym(RTLD_NEXT, "fuse_reply_entry"))
		return NULL;
	return next(dirp);
}

/*
 * Declines READDIRPLUS. There one entry that the host has just deleted fails all the others, and the daemon then
 * takes them to be in use for good: the directory can read as empty for the rest of the run. The answer to INIT is
 * the first thing that libfuse writes.
 */
ssize_t writev(int fd, const struct iovec *iovec, int count)
{
	if (!answered && count == 2 && iovec[0].iov_len == sizeof(struct fuse_out_header) &&
	    iovec[1].iov_len == sizeof(struct fuse_init_out)) {
		struct fuse_init_out *answer = iovec[1].iov_base;
		if (answer->major == FUSE_KERNEL_VERSION)
			answer->flags &= ~(FUSE_DO_READDIRPLUS | FUSE_READDIRPLUS_AUTO);
	}
	answered = true;
	own_file = 0;
	return syscall(SYS_writev, fd, iovec, count);
}

static unsigned hash_path(const char *path)
{
	unsigned hash = 0x811c9dc5U;
	for (path += strncmp(path, "./", 2) == 0 ? 2 : 0; *path; path++)
		hash = (hash ^ (unsigned char)*path) * 0x1000193U;
	return hash | 1;
}

/* A hash of the place in the project, or 0 outside it. fd is a layer's top, or with no path the file itself. */
static unsigned place_in_project(int fd, const char *path)
{
	static int project = -1;
	if (*path && project >= 0)
		return fd == project ? hash_path(path) : 0;

	char link[sizeof("/proc/self/fd/-2147483648")];
	char place[PATH_MAX + 1] = "";
	if (snprintf(link, sizeof(link), "/proc/self/fd/%d", fd) < 0 || readlink(link, place, PATH_MAX) < 0)
		return 0;
	if (*path && strcmp(place, DAEMON_LOWER) == 0) {
		project = fd;
		return hash_path(path);
	}
	bool inside = strncmp(place, DAEMON_LOWER "/", sizeof(DAEMON_LOWER)) == 0;
	return inside ? hash_path(place + sizeof(DAEMON_LOWER)) : 0;
}

/*
 * A lookup goes on below the sandbox's own file and takes the number of the one that it hides. A hard link to it
 * would then be another file.
 */
static bool is_hidden_twin(const char *path, unsigned mask, const struct statx *found)
{
	if (!*path || mask != (STATX_TYPE | STATX_MODE | STATX_INO))
		return false;
	if (!in_project && S_ISREG(found->stx_mode))
		own_file = hash_path(path);
	return in_project && own_file == hash_path(path);
}

/*
 * The daemon would serve a deleted file for the one that got its inode number, and a moved one's old place for its
 * new one. It knows both by device and number, and shows only the number, so the device can carry what tells them
 * apart.
 */
int statx(int dirfd, const char *path, int flags, unsigned mask, struct statx *buf)
{
	if (syscall(SYS_statx, dirfd, path, flags, mask | STATX_TYPE | STATX_BTIME, buf) < 0)
		return -1;
	if (buf->stx_mask & STATX_BTIME) {
		buf->stx_dev_major ^= (unsigned)buf->stx_btime.tv_sec;
		buf->stx_dev_minor ^= buf->stx_btime.tv_nsec;
	}
	if (!S_ISDIR(buf->stx_mode))
		buf->stx_dev_minor |= NO_DIRECTORY;
	unsigned place = place_in_project(dirfd, path);
	buf->stx_dev_major ^= place;
	in_project = place;
	if (!is_hidden_twin(path, mask, buf))
		return 0;
	errno = ENOENT;
	return -1;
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
	if (S_ISDIR(entry.attr.st_mode) && (minor(entry.attr.st_dev) & NO_DIRECTORY) && in_project)
		entry.attr.st_mode = S_IFREG;
	return reply(req, &entry);
}
