#include "base/sys/file.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>

#include "base/path.h"

int file_read(int dir, const char *name, size_t limit, struct buf *out)
{
	AUTO_FD int fd = openat(dir, name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	return fd < 0 ? -1 : read_all(fd, limit, out);
}

char *file_read_text(int dir, const char *name)
{
	AUTO(buf) text = { 0 };
	return file_read(dir, name, SMALL_FILE_LIMIT, &text) < 0 ? NULL : buf_take(&text);
}

int file_read_list(int dir, const char *name, struct strv *list)
{
	AUTO(buf) packed = { 0 };
	if (file_read(dir, name, (size_t)-1, &packed) < 0)
		return -1;
	strv_split(list, packed.data, packed.len, '\0');
	return 0;
}

int file_replace_list(int dir, const char *name, const struct strv *list, bool durable)
{
	AUTO(buf) packed = { 0 };
	strv_pack(list, '\0', &packed);
	return file_replace(dir, name, packed.data, packed.len, durable);
}

int file_poke(int dir, const char *name, const char *text)
{
	AUTO_FD int fd = openat(dir, name, O_WRONLY | O_CLOEXEC);
	return fd < 0 ? -1 : write_all(fd, text, strlen(text));
}

int file_flush(int dir, const char *name)
{
	AUTO_FD int fd = file_open_regular(dir, name);
	return fd < 0 ? -1 : fdatasync(fd);
}

static void discard(int dir, const char *name)
{
	int saved = errno;
	unlinkat(dir, name, 0);
	errno = saved;
}

/* Returns the name of a finished file beside name. */
static char *write_draft(int dir, const char *name, const void *data, size_t len, bool durable)
{
	AUTO_FREE char *draft = xasprintf("%s.%d~", name, getpid());
	AUTO_FD int fd = openat(dir, draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd >= 0 && write_all(fd, data, len) == 0 && (!durable || fsync(fd) == 0))
		return take_ptr(&draft);
	discard(dir, draft);
	return NULL;
}

int file_replace(int dir, const char *name, const void *data, size_t len, bool durable)
{
	AUTO_FREE char *draft = write_draft(dir, name, data, len, durable);
	if (!draft)
		return -1;
	if (renameat(dir, draft, dir, name) == 0)
		return durable ? fsync(dir) : 0;
	discard(dir, draft);
	return -1;
}

int file_create(int dir, const char *name, const char *text)
{
	if (file_exists(dir, name))
		return 0;
	AUTO_FREE char *draft = write_draft(dir, name, text, strlen(text), true);
	if (!draft)
		return -1;
	int linked = linkat(dir, draft, dir, name, 0);
	discard(dir, draft);
	return linked < 0 && errno != EEXIST ? -1 : 0;
}

int rename_to_vacant(int from_dir, const char *from, int to_dir, const char *to)
{
	if (renameat2(from_dir, from, to_dir, to, RENAME_NOREPLACE) == 0)
		return 0;
	/* NFS has no such flag, so there a look has to do. */
	if (errno != EINVAL)
		return -1;
	if (!file_exists(to_dir, to))
		return renameat(from_dir, from, to_dir, to);
	errno = EEXIST;
	return -1;
}

int file_remove(int dir, const char *name)
{
	return unlinkat(dir, name, 0) < 0 && errno != ENOENT ? -1 : 0;
}

bool file_exists(int dir, const char *name)
{
	struct stat status;
	return fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

bool file_exists_in(const char *dir, const char *name)
{
	AUTO_FREE char *path = path_join(dir, name);
	return file_exists(AT_FDCWD, path);
}

int file_status(int dir, const char *name, struct stat *status)
{
	if (dir != -1 && fstatat(dir, name, status, AT_SYMLINK_NOFOLLOW) == 0)
		return 0;
	*status = (struct stat){ 0 };
	return dir == -1 || errno == ENOENT ? 0 : -1;
}

/* The seek takes the inode's lock. */
void file_await_truncation(int fd)
{
	lseek(fd, 0, SEEK_DATA);
}

/* A writer that comes while the lease is held has a signal sent to us, so that is one which does nothing. */
bool file_is_being_written(int fd)
{
	if (fcntl(fd, F_SETSIG, SIGURG) < 0)
		return false;
	if (fcntl(fd, F_SETLEASE, F_RDLCK) < 0)
		return errno == EAGAIN;
	fcntl(fd, F_SETLEASE, F_UNLCK);
	return false;
}

int file_open_regular(int dir, const char *name)
{
	AUTO_FD int fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = ESTALE;
		return -1;
	}
	return take_fd(&fd);
}

char *link_read(int dir, const char *name)
{
	for (size_t size = 256;; size *= 4) {
		AUTO_FREE char *target = xcalloc(size, 1);
		ssize_t len = readlinkat(dir, name, target, size);
		if (len < 0)
			return NULL;
		if ((size_t)len < size)
			return take_ptr(&target);
	}
}

static int copy_extent(int from, int to, off_t start, off_t end)
{
	if (start && lseek(to, start, SEEK_SET) < 0)
		return -1;
	while (start < end) {
		size_t len = (size_t)(end - start);
		ssize_t copied = copy_file_range(from, &start, to, NULL, len, 0);
		if (copied < 0 && (errno == EXDEV || errno == EINVAL || errno == EOPNOTSUPP || errno == ENOSYS))
			copied = sendfile(to, from, &start, len);
		if (copied <= 0)
			return (int)copied;
	}
	return 0;
}

int file_copy_data(int from, int to)
{
	struct stat status;
	if (fstat(from, &status) < 0)
		return -1;
	if (status.st_blocks * 512 >= status.st_size)
		return copy_extent(from, to, 0, status.st_size);

	for (off_t start = 0; (start = lseek(from, start, SEEK_DATA)) >= 0;) {
		off_t end = lseek(from, start, SEEK_HOLE);
		if (end < 0 || copy_extent(from, to, start, end) < 0)
			return -1;
		start = end;
	}
	return errno == ENXIO ? ftruncate(to, status.st_size) : -1;
}

/* The next offset at which fd holds data; its size if only a hole is left. */
static off_t next_data(int fd, off_t from)
{
	off_t found = lseek(fd, from, SEEK_DATA);
	return found >= 0 ? found : errno == ENXIO ? lseek(fd, 0, SEEK_END) : from;
}

int file_same_data(int a, int b)
{
	char left[32768];
	char right[sizeof(left)];
	for (off_t at = 0;;) {
		ssize_t got = pread(a, left, sizeof(left), at);
		ssize_t other = pread(b, right, sizeof(right), at);
		if (got < 0 || other < 0)
			return -1;
		if (got != other || memcmp(left, right, (size_t)got) != 0)
			return 0;
		if (got == 0)
			return 1;
		at += got;
		if (got == sizeof(left)) {
			/* Skipping the holes that both have keeps a huge empty file from costing its size. */
			off_t first = next_data(a, at);
			off_t second = next_data(b, at);
			at = first < second ? first : second;
		}
	}
}

void file_copy_xattrs(int from, int to)
{
	enum { VALUE_LIMIT = 65536 };
	ssize_t size = flistxattr(from, NULL, 0);
	if (size <= 0)
		return;

	AUTO_FREE char *names = xcalloc((size_t)size + 1, 1);
	AUTO_FREE char *value = xcalloc(VALUE_LIMIT, 1);
	size = flistxattr(from, names, (size_t)size);
	for (const char *name = names; name < names + size; name += strlen(name) + 1) {
		ssize_t len = fgetxattr(from, name, value, VALUE_LIMIT);
		/* File capabilities vouch for the old contents, like a set-id bit. */
		if (len >= 0 && strcmp(name, "security.capability") != 0)
			fsetxattr(to, name, value, (size_t)len, 0);
	}
}

int file_open_up(int dir, const char *name, mode_t needed)
{
	struct stat status;
	if (file_status(dir, name, &status) < 0 || !S_ISDIR(status.st_mode) || !(~status.st_mode & needed))
		return 0;
	return fchmodat(dir, name, (status.st_mode & ALLPERMS) | needed, AT_SYMLINK_NOFOLLOW);
}

int file_copy_attributes(int from, const struct stat *status, int to)
{
	file_copy_xattrs(from, to);
	if (fchmod(to, status->st_mode & ALLPERMS) < 0)
		return -1;
	return futimens(to, (struct timespec[]){ status->st_atim, status->st_mtim });
}
