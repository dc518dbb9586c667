#include "sandbox/init_start.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/sys/userns.h"
#include "config/libexec.h"
#include "plan/host/kernel.h"
#include "sandbox/limits.h"
#include "sandbox/message.h"

/*
 * Prevents the sandbox from seeing the host's mounts, processes, IPC objects and cgroups, and from changing its
 * name. The network follows in sandbox/netns.c.
 */
enum { NAMESPACES = CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP };

/*
 * Prevents init from holding anything of the supervisor's: above all its locks, and the user's terminal, into which
 * a command could type. no_new_privs makes every setuid program powerless from here on.
 */
static int detach(const struct init_config *config, int packed)
{
	size_t count = config->trees->len;
	AUTO_FREE int *keep = xcalloc(count + 3, sizeof(int));
	for (size_t i = 0; i < count; i++)
		keep[i] = config->trees->items[i];
	keep[count++] = config->socket;
	keep[count++] = config->renames;
	keep[count++] = packed;
	for (size_t i = 0; i < count; i++)
		if (keep[i] >= 0 && fcntl(keep[i], F_SETFD, 0) < 0)
			return -1;
	if (close_all_except(keep, count) < 0 || setsid() < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return -1;
	return null_streams();
}

/* Prevents init from holding the supervisor's memory and environment, with the keys in them. */
static int execute(const struct init_config *config, const char *program, int packed, struct error *err)
{
	if (limits_join_cgroup(config->plan, err) < 0)
		return -1;
	if (detach(config, packed) < 0)
		return fail_errno(err, "cannot detach the sandbox");
	AUTO_FREE char *socket = xasprintf("%d", config->socket);
	AUTO_FREE char *file = xasprintf("%d", packed);
	execve(program, (char *const *)ARGV(INIT_PROGRAM, socket, file, VERSION), (char *[]){ NULL });
	return fail_errno(err, "cannot run %s", program);
}

static pid_t clone_namespaces(bool is_beside)
{
	if (is_beside)
		return (pid_t)syscall(SYS_clone, NAMESPACES | SIGCHLD, NULL, NULL, NULL, NULL);
	AUTO(id_maps) maps = id_maps_as_root();
	return userns_fork(NAMESPACES, &maps);
}

pid_t init_start(struct init_config *config, bool is_beside, struct error *err)
{
	AUTO_FREE char *program = libexec_find(INIT_PROGRAM, err);
	if (!program)
		return -1;
	AUTO(codec) codec = { 0 };
	init_config_carry(&codec, config);
	AUTO_FD int packed = memory_file(codec.bytes.data, codec.bytes.len);
	if (packed < 0)
		return fail_errno(err, "cannot send the plan to the sandbox");

	pid_t pid = clone_namespaces(is_beside);
	if (pid == 0) {
		execute(config, program, packed, err);
		message_send_error(config->socket, err);
		_exit(1);
	}
	if (pid > 0)
		return pid;
	error_set_errno(err, "cannot create the sandbox's namespaces");
	return advise_namespaces(err);
}
