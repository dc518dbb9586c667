#include "sandbox/init_start.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/sys/userns.h"
#include "config/libexec.h"
#include "plan/host/kernel.h"
#include "sandbox/limits.h"
#include "sandbox/message.h"

/*
 * Prevents the sandbox from seeing the host's processes, IPC objects and cgroups, and from changing its name. The
 * mounts follow in sandbox/rootfs.c, and the network in sandbox/netns.c.
 */
enum { NAMESPACES = CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP };

/*
 * Prevents init from holding anything of the supervisor's: above all its locks, and the user's terminal, into which
 * a command could type. no_new_privs makes every setuid program powerless from here on.
 */
static int detach(int socket)
{
	if (fcntl(socket, F_SETFD, 0) < 0 || close_all_except(&socket, 1) < 0 || setsid() < 0)
		return -1;
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ? -1 : null_streams();
}

/* Prevents init from holding the supervisor's memory and environment, with the keys in them. */
static int execute(const char *program, int socket, const int *cgroup, struct error *err)
{
	if (cgroup && limits_join_cgroup(*cgroup, err) < 0)
		return -1;
	if (detach(socket) < 0)
		return fail_errno(err, "cannot detach the sandbox");
	AUTO_FREE char *number = xasprintf("%d", socket);
	const char *search = getenv("LD_LIBRARY_PATH");
	AUTO_FREE char *libraries = search ? xasprintf("LD_LIBRARY_PATH=%s", search) : NULL;
	execve(program, (char *const *)ARGV(INIT_PROGRAM, number), (char *[]){ libraries, NULL });
	return fail_errno(err, "cannot run %s", program);
}

static pid_t clone_namespaces(bool is_beside)
{
	if (is_beside)
		return (pid_t)syscall(SYS_clone, NAMESPACES | SIGCHLD, NULL, NULL, NULL, NULL);
	AUTO(id_maps) maps = id_maps_as_root();
	return userns_fork(NAMESPACES, &maps);
}

pid_t init_start(int *socket, const int *cgroup, bool is_beside, struct error *err)
{
	AUTO_FD int theirs = -1;
	AUTO_FREE char *program = libexec_find(INIT_PROGRAM, err);
	if (!program)
		return -1;
	if (packet_pair(socket, &theirs) < 0)
		return fail_errno(err, "cannot create a socket for the sandbox");

	pid_t pid = clone_namespaces(is_beside);
	if (pid == 0) {
		execute(program, theirs, cgroup, err);
		message_send_error(theirs, err);
		_exit(1);
	}
	if (pid > 0)
		return pid;
	error_set_errno(err, "cannot create the sandbox's namespaces");
	return advise_namespaces(err);
}

void init_send_config(int socket, struct init_config *config)
{
	const struct message message = { .type = MESSAGE_CONFIG };
	AUTO(serializer) serializer = { 0 };
	init_config_serialize(&serializer, config);
	AUTO_FD int packed = serializer_save(&serializer);
	bool sent = packed >= 0 && message_send(socket, message, (int[]){ packed, config->renames },
						1 + (config->renames >= 0)) == 0;
	vec_each(tree, config->trees)
		sent = sent && (*tree < 0 || message_send(socket, message, tree, 1) == 0);
	if (!sent)
		shutdown(socket, SHUT_WR);
}
