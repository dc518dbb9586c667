#include "sandbox/mender.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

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
	char *below; /* the same place in the project; NULL outside the upper layer */
};

static void side_free(struct side *side)
{
	close_fd(&side->parent);
	free(side->below);
}

static struct side side_of(const char *path)
{
	AUTO_FREE char *parent = path_parent(path);
	struct side side = { open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC), path_name(path), NULL };
	AUTO_FREE char *link = fd_path(side.parent);
	AUTO_FREE char *real = link_read(AT_FDCWD, link);
	const char *inside = real ? path_below(real, DAEMON_LAYER "/upper") : NULL;
	if (inside)
		side.below = xasprintf(DAEMON_LOWER "/%s/%s", inside, side.name);
	return side;
}

/* If both are directories, gives the upper one a whiteout for each name that only the lower one has. */
static int cover_contents(int upper_parent, const char *upper_name, int lower_parent, const char *lower_name,
			  int depth)
{
	/* The daemon follows the project's links on its way to a name, so this does too. */
	AUTO_FD int lower = openat(lower_parent, lower_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_FD int upper = lower < 0 || depth > TREE_DEPTH_LIMIT ? -1 : dir_open(upper_parent, upper_name);
	AUTO(strv) names = { 0 };
	if (upper < 0 || dir_list(lower, &names) < 0)
		return 0;

	vec_each(name, &names) {
		if (!layer_can_show(ENGINE_FUSE, *name))
			continue;
		if (file_exists(upper, *name) ? cover_contents(upper, *name, lower, *name, depth + 1) < 0
					      : layer_add_whiteout(ENGINE_FUSE, upper, *name) < 0)
			return -1;
	}
	return 0;
}

/* What comes from the work directory is a new directory, which is opaque, or a copy of the project's. */
static bool is_new_directory(const struct side *side)
{
	AUTO_FD int dir = dir_open(side->parent, side->name);
	return dir >= 0 && layer_is_opaque(ENGINE_FUSE, side->parent, side->name, dir) > 0;
}

static int prepare_arrival(const struct side *from, const struct side *to)
{
	if (!to->below || (!from->below && !is_new_directory(from)))
		return 0;
	return cover_contents(from->parent, from->name, AT_FDCWD, to->below, 0);
}

static int move_and_cover(const struct side *from, const struct side *to, unsigned flags)
{
	if (renameat2(from->parent, from->name, to->parent, to->name, flags | RENAME_WHITEOUT) == 0)
		return 0;
	/* Not every file system can do both at once. */
	if (renameat2(from->parent, from->name, to->parent, to->name, flags) < 0)
		return -1;
	return layer_add_whiteout(ENGINE_FUSE, from->parent, from->name);
}

/*
 * A copy takes its inode number from the path that it was copied from, and would share it with its
 * successor there.
 */
static void forget_origin(const struct side *side, const char *path)
{
	if (side->below)
		lremovexattr(path, "user.fuseoverlayfs.origin");
}

static void mend(const struct call *call)
{
	AUTO(side) from = side_of(call->from);
	AUTO(side) to = side_of(call->to);
	forget_origin(&from, call->from);
	forget_origin(&to, call->to);
	bool vacates = !(call->flags & (RENAME_WHITEOUT | RENAME_EXCHANGE));
	if (prepare_arrival(&from, &to) < 0 || ((call->flags & RENAME_EXCHANGE) && prepare_arrival(&to, &from) < 0))
		call_finish(call, errno);
	else if (vacates && from.below && file_exists(AT_FDCWD, from.below))
		call_finish(call, move_and_cover(&from, &to, call->flags) < 0 ? errno : 0);
	else
		call_continue(call);
}

static void serve_call(int listener)
{
	AUTO(call) call = { 0 };
	if (call_receive(&call, listener) < 0)
		return;
	if (call.from)
		mend(&call);
	else
		call_continue(&call);
}

/* Takes the daemon's listener and a pidfd of it, and then lets it go on. */
static int get_ready(pid_t daemon, int socket, int *listener, int *process)
{
	char nothing;
	struct error err = { 0 };
	if (close_all_except(&socket, 1) < 0 || seccomp_install(FILTER_HELPER, &err) < 0)
		return -1;
	*process = (int)syscall(SYS_pidfd_open, daemon, 0);
	if (*process < 0 || packet_receive_one(socket, &nothing, 1, listener) < 0)
		return -1;
	/* A daemon that has hung up is waited for like any other, since it has yet to say why. */
	return packet_send(socket, "", 1, NULL, 0) < 0 && errno != EPIPE ? -1 : 0;
}

static _Noreturn void serve(pid_t daemon, int socket)
{
	int listener;
	int process;
	if (get_ready(daemon, socket, &listener, &process) < 0) {
		dprintf(STDERR_FILENO, "cannot watch its renames: %m");
		_exit(1);
	}

	struct pollfd watched[] = { { .fd = listener, .events = POLLIN }, { .fd = process, .events = POLLIN } };
	for (;;) {
		/* Giving up would take the mount from under the command. */
		if (poll(watched, ARRAY_LEN(watched), -1) < 0)
			continue;
		if (watched[0].revents != POLLIN)
			_exit(process_wait(daemon));
		serve_call(listener);
	}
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

	/* The daemon dies with its parent, so the mount must not answer before that is ready. */
	char ready;
	AUTO_FD int listener = daemon < 0 ? -1 : seccomp_listen();
	if ((listener < 0 && errno != EBUSY) || packet_send(childs, "", 1, &listener, listener >= 0) < 0 ||
	    TEMP_FAILURE_RETRY(recv(childs, &ready, 1, 0)) != 1)
		return fail_errno(err, "cannot watch its renames");
	return 0;
}
