#include "grants/ssh/key_agent.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/path.h"
#include "base/sys/process.h"
#include "base/sys/tree.h"
#include "base/text.h"

#define SOCKET_NAME "agent"

/* ssh-agent is often set-gid, which would cancel the death signal. It keeps debuggers away by itself. */
static _Noreturn void exec_agent(const char *program, const char *dir, int out, pid_t parent)
{
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0 &&
	    getppid() == parent && setsid() >= 0 && chdir(dir) == 0 && null_streams() == 0 &&
	    dup2(out, STDOUT_FILENO) >= 0 && dup2(out, STDERR_FILENO) >= 0 && close_all_except(NULL, 0) == 0)
		execv(program, (char *const *)ARGV(program, "-D", "-s", "-a", SOCKET_NAME));
	_exit(1);
}

/* It prints its first line once it listens, or else to say why not. */
static int start_in(struct key_agent *key_agent, const char *program, const char *dir, struct error *err)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "cannot start ssh-agent");
	AUTO_FD int output = ends[0];
	pid_t self = getpid();
	key_agent->pid = fork();
	if (key_agent->pid == 0)
		exec_agent(program, dir, ends[1], self);
	close_fd(&ends[1]);
	if (key_agent->pid < 0)
		return fail_errno(err, "cannot start ssh-agent");

	AUTO(capture) capture = { 0 };
	for (char byte; TEMP_FAILURE_RETRY(read(output, &byte, 1)) == 1 && byte != '\n';)
		buf_add(&capture.errors, &byte, 1);
	AUTO_FREE char *path = path_join(dir, SOCKET_NAME);
	key_agent->socket = open(path, O_PATH | O_CLOEXEC);
	if (key_agent->socket < 0)
		return fail(err, "ssh-agent did not start: %s; check that TMPDIR can hold a socket",
			    capture_complaint(&capture));
	return 0;
}

int key_agent_start(struct key_agent *key_agent, const char *program, struct error *err)
{
	const char *temporary = getenv("TMPDIR");
	AUTO_FREE char *dir = path_join(temporary && *temporary == '/' ? temporary : "/tmp", "agentwrap-XXXXXX");
	if (!mkdtemp(dir)) {
		error_set_errno(err, "cannot make %s", dir);
		return fail_advice(err, "point TMPDIR at a directory that you can write");
	}
	int result = start_in(key_agent, program, dir, err);
	if (tree_remove(AT_FDCWD, dir) < 0 && result == 0)
		return fail_errno(err, "cannot remove %s", dir);
	return result;
}

int key_agent_add(const struct key_agent *key_agent, const char *program, const char *file, struct error *err)
{
	AUTO(strv) env = { 0 };
	strv_take(&env, xasprintf("SSH_AUTH_SOCK=/proc/%d/fd/%d", getpid(), key_agent->socket));
	for (char **variable = environ; *variable; variable++)
		if (!text_after(*variable, "SSH_AUTH_SOCK="))
			strv_add(&env, *variable);

	/* The standard input is the command's. */
	AUTO_FD int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
	AUTO(capture) capture = { 0 };
	int code = process_capture(ARGV(program, "--", file), env.items, terminal, &capture, err);
	if (code <= 0)
		return code;
	const char *why = capture_complaint(&capture);
	if (!capture.errors.len || text_after(why, "Enter passphrase"))
		why = "it needs a passphrase";
	return fail(err, "cannot load the key %s: %s; add it to your ssh-agent with ssh-add", file, why);
}

void key_agent_free(struct key_agent *key_agent)
{
	process_end(&key_agent->pid);
	close_fd(&key_agent->socket);
}
