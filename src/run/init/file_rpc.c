#include "run/init/file_rpc.h"

#include <errno.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"

static int refuse(int reason)
{
	errno = reason;
	return -1;
}

/*
 * Prevents a client from reading init's memory or the host's files through /proc/self, since this process is a fork
 * of init; and a fifo or a device from keeping the call waiting.
 */
static int open_plain(const char *path, int flags, struct stat *status)
{
	struct open_how how = { .flags = (unsigned)flags | O_NONBLOCK | O_NOCTTY,
				.mode = flags & O_CREAT ? 0666 : 0,
				.resolve = RESOLVE_NO_MAGICLINKS };
	struct statfs kind;
	AUTO_FD int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
	if (fd < 0 || fstatfs(fd, &kind) < 0 || fstat(fd, status) < 0)
		return -1;
	if (kind.f_type == PROC_SUPER_MAGIC)
		return refuse(EACCES);
	if (!(flags & O_DIRECTORY) && !S_ISREG(status->st_mode))
		return refuse(S_ISDIR(status->st_mode) ? EISDIR : ENXIO);
	return take_fd(&fd);
}

static int read_file(const char *path)
{
	struct stat status;
	AUTO_FD int file = open_plain(path, O_RDONLY, &status);
	if (file < 0)
		return -1;
	return status.st_size > FILE_RPC_FILE_LIMIT ? refuse(EFBIG) : copy_all(file, STDOUT_FILENO);
}

static int make_parents(char *path)
{
	for (char *slash = path; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (mkdir(path, 0777) < 0 && errno != EEXIST)
			return -1;
	}
	return 0;
}

static int write_file(char *path)
{
	struct stat status;
	if (text_ends_with(path, "/"))
		return refuse(EISDIR);
	AUTO_FD int file = make_parents(path) < 0 ? -1 : open_plain(path, O_WRONLY | O_CREAT, &status);
	if (file < 0 || ftruncate(file, 0) < 0 || copy_all(STDIN_FILENO, file) < 0)
		return -1;
	return close(take_fd(&file));
}

static int list_files(const char *path)
{
	struct stat status;
	AUTO(strv) names = { 0 };
	AUTO(buf) out = { 0 };
	AUTO_FD int dir = open_plain(path, O_RDONLY | O_DIRECTORY, &status);
	if (dir < 0 || dir_list(dir, &names) < 0)
		return -1;
	if (names.len > FILE_RPC_ENTRY_LIMIT)
		return refuse(EFBIG);
	vec_each(name, &names) {
		if (file_status(dir, *name, &status) < 0)
			return -1;
		if (!status.st_mode)
			continue;
		buf_printf(&out, "%u %lld ", status.st_mode, (long long)status.st_size);
		buf_add(&out, *name, strlen(*name) + 1);
	}
	return write_all(STDOUT_FILENO, out.data, out.len);
}

int file_rpc_serve(const char *verb, char *path)
{
	int result = streq(verb, FILE_RPC_READ)    ? read_file(path)
		     : streq(verb, FILE_RPC_WRITE) ? write_file(path)
						   : list_files(path);
	return result < 0 ? errno : 0;
}
