#include "base/sys/dac_override.h"

#include <errno.h>
#include <sched.h>

#include "base/sys/file.h"
#include "base/sys/process.h"
#include "base/sys/userns.h"

static int copy_owner(int from, int to)
{
	struct stat status;
	if (fstat(from, &status) < 0)
		return -1;
	if (fchown(to, status.st_uid, status.st_gid) < 0 && fchown(to, (uid_t)-1, status.st_gid) < 0 &&
	    errno != EPERM && errno != EINVAL)
		return -1;
	file_copy_xattrs(from, to);
	return 0;
}

static _Noreturn void serve(int socket)
{
	char request;
	int fds[PACKET_MAX_FDS];
	/* What the terminal sends is for the command; this process ends when the socket does. */
	if (setsid() < 0 || close_all_except(&socket, 1) < 0 || close_range(0, 2, 0) < 0)
		_exit(1);
	while (packet_receive(socket, &request, 1, fds) > 0) {
		int failure = copy_owner(fds[0], fds[1]) < 0 ? errno : 0;
		close_fd(&fds[0]);
		close_fd(&fds[1]);
		packet_send(socket, &failure, sizeof(failure), NULL, 0);
	}
	_exit(0);
}

/* A thread that has been joined still counts for a moment, and while it does the kernel refuses. */
static int enter(int namespace)
{
	enum { ATTEMPTS = 1000, PAUSE_MICROSECONDS = 1000 };
	for (int attempt = 1; setns(namespace, CLONE_NEWUSER) < 0; attempt++) {
		if (errno != EINVAL || attempt == ATTEMPTS)
			return -1;
		usleep(PAUSE_MICROSECONDS);
	}
	return 0;
}

void owner_override_modes(struct owner *owner)
{
	if (owner->entered || geteuid() == 0)
		return;
	owner->entered = true;

	AUTO(id_maps) maps = id_maps_single(geteuid(), getegid());
	AUTO_FD int namespace = userns_create(&maps);
	AUTO_FD int ours = -1;
	AUTO_FD int theirs = -1;
	if (namespace < 0 || packet_pair(&ours, &theirs) < 0)
		return;

	owner->outside_pid = fork();
	if (owner->outside_pid == 0)
		serve(theirs);
	if (owner->outside_pid > 0 && enter(namespace) == 0)
		owner->socket = take_fd(&ours);
	else
		process_end(&owner->outside_pid);
}

int owner_copy(const struct owner *owner, int from, int to)
{
	if (!owner->outside_pid)
		return copy_owner(from, to);

	int failure = EPIPE;
	if (packet_send(owner->socket, "", 1, (int[]){ from, to }, 2) < 0 ||
	    read(owner->socket, &failure, sizeof(failure)) < 0)
		return -1;
	errno = failure;
	return failure ? -1 : 0;
}

int owner_inherit(int dir, const char *name)
{
	struct stat above;
	if (geteuid() != 0)
		return 0;
	if (fstat(dir, &above) < 0)
		return -1;
	return above.st_uid != 0 && fchownat(dir, name, above.st_uid, above.st_gid, AT_SYMLINK_NOFOLLOW) < 0 &&
			       errno != EPERM && errno != EINVAL
		       ? -1
		       : 0;
}

void owner_free(struct owner *owner)
{
	if (owner->outside_pid)
		close_fd(&owner->socket);
	process_end(&owner->outside_pid);
}
