#include "sandbox/mender.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/path.h"
#include "layer/format.h"
#include "sandbox/call.h"
#include "sandbox/seccomp.h"
#include "sys/file.h"
#include "sys/process.h"
#include "sys/tree.h"

/* One side of a rename. */
struct side {
	int parent;
	const char *name;
	mode_t covered; /* the type of the project's entry at this place, or 0 */
};

static void side_free(struct side *side)
{
	close_fd(&side->parent);
}

static struct side side_of(const char *path)
{
	AUTO_FREE char *parent = path_parent(path);
	struct side side = { open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC), path_name(path), 0 };
	AUTO_FREE char *link = fd_path(side.parent);
	AUTO_FREE char *real = link_read(AT_FDCWD, link);
	const char *inside = real ? path_below(real, DAEMON_LAYER "/upper") : NULL;
	AUTO_FREE char *in_project = inside ? xasprintf(DAEMON_LOWER "/%s/%s", inside, side.name) : NULL;
	struct stat status;
	if (in_project && lstat(in_project, &status) == 0)
		side.covered = status.st_mode & S_IFMT;
	return side;
}

/* Returns an errno or 0. */
static int move_and_cover(const struct side *from, const struct side *to, unsigned flags)
{
	if (renameat2(from->parent, from->name, to->parent, to->name, flags | RENAME_WHITEOUT) == 0)
		return 0;
	/* Not every file system can do both at once. */
	if (renameat2(from->parent, from->name, to->parent, to->name, flags) < 0 ||
	    layer_add_whiteout(ENGINE_FUSE, from->parent, from->name) < 0)
		return errno;
	return 0;
}

static void mend(int listener)
{
	AUTO(call) call = { 0 };
	if (call_receive(&call, listener) < 0)
		return;
	if (!call.from || (call.flags & (RENAME_WHITEOUT | RENAME_EXCHANGE))) {
		call_continue(&call);
		return;
	}
	AUTO(side) from = side_of(call.from);
	if (!from.covered) {
		call_continue(&call);
		return;
	}
	AUTO(side) to = side_of(call.to);
	call_finish(&call, move_and_cover(&from, &to, call.flags));
}

static _Noreturn void serve(pid_t daemon, int socket)
{
	char nothing;
	int fds[PACKET_MAX_FDS];
	struct error err = { 0 };
	if (close_all_except(&socket, 1) < 0 || seccomp_confine_helper(&err) < 0 ||
	    packet_receive(socket, &nothing, 1, fds) < 0)
		_exit(1);

	struct pollfd watched[] = { { .fd = fds[0], .events = POLLIN },
				    { .fd = (int)syscall(SYS_pidfd_open, daemon, 0), .events = POLLIN } };
	while (watched[1].fd >= 0 && TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), -1)) > 0) {
		if (watched[0].revents != POLLIN)
			_exit(process_wait(daemon));
		mend(watched[0].fd);
	}
	_exit(1);
}

int mender_start(struct error *err)
{
	/* The parent keeps a copy of the supervisor's memory, which is not for the daemon to read. */
	int pair[2];
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno(err, "cannot watch its renames");
	AUTO_FD int parents = pair[0];
	AUTO_FD int childs = pair[1];
	pid_t daemon = fork();
	if (daemon > 0)
		serve(daemon, parents);

	AUTO_FD int program = daemon < 0 ? -1 : seccomp_compile(FILTER_RENAMES, err);
	AUTO_FD int listener = program < 0 ? -1 : seccomp_listen(program);
	if ((listener < 0 && errno != EBUSY) || packet_send(childs, "", 1, &listener, listener >= 0) < 0)
		return fail_errno(err, "cannot watch its renames");
	return 0;
}
