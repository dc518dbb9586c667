#include "base/sys/userns.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/sys/file.h"
#include "base/sys/process.h"

struct id_maps id_maps_single(uid_t uid, gid_t gid)
{
	return (struct id_maps){ xasprintf("%u %u 1\n", uid, geteuid()), xasprintf("%u %u 1\n", gid, getegid()) };
}

/* Maps each range that the caller's own namespace has to itself. */
static char *identity_of(const char *own_map)
{
	AUTO_FREE char *text = file_read_text(AT_FDCWD, own_map);
	struct buf map = { 0 };
	for (char *at = text; at && strchr(at, ' ');) {
		unsigned long first = strtoul(at, &at, 10);
		strtoul(at, &at, 10);
		unsigned long count = strtoul(at, &at, 10);
		if (!count)
			break;
		buf_printf(&map, "%lu %lu %lu\n", first, first, count);
	}
	return buf_take(&map);
}

struct id_maps id_maps_as_root(void)
{
	if (geteuid() != 0)
		return id_maps_single(0, 0);
	return (struct id_maps){ identity_of("/proc/self/uid_map"), identity_of("/proc/self/gid_map") };
}

void id_maps_free(struct id_maps *maps)
{
	free(maps->uids);
	free(maps->gids);
}

int id_maps_write(int process, const struct id_maps *maps)
{
	if (file_poke(process, "setgroups", "deny") < 0 || file_poke(process, "gid_map", maps->gids) < 0)
		return -1;
	return file_poke(process, "uid_map", maps->uids);
}

static int open_process(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d", pid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

pid_t userns_fork(int flags, const struct id_maps *maps)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	AUTO_FD int waiting = ends[0];
	AUTO_FD int release = ends[1];

	pid_t pid = (pid_t)syscall(SYS_clone, flags | CLONE_NEWUSER | SIGCHLD, NULL, NULL, NULL, NULL);
	if (pid < 0)
		return -1;
	if (pid == 0) {
		char go;
		close_fd(&release);
		if (TEMP_FAILURE_RETRY(read(waiting, &go, 1)) != 1)
			_exit(1);
		return 0;
	}

	AUTO_FD int process = open_process(pid);
	if (process >= 0 && id_maps_write(process, maps) == 0 && write_all(release, "", 1) == 0)
		return pid;
	process_end(&pid);
	return -1;
}

int userns_create(const struct id_maps *maps)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	AUTO_FD int waiting = ends[0];
	AUTO_FD int release = ends[1];

	pid_t pid = userns_fork(0, maps);
	if (pid == 0) {
		char nothing;
		close_fd(&release);
		_exit(read(waiting, &nothing, 1) != 0);
	}
	AUTO_FD int process = pid < 0 ? -1 : open_process(pid);
	int namespace = process < 0 ? -1 : openat(process, "ns/user", O_RDONLY | O_CLOEXEC);
	process_end(&pid);
	return namespace;
}
