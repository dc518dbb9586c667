#include "run/init/spawn.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/strv.h"
#include "run/init/file_rpc.h"
#include "sandbox/seccomp.h"

enum { STRINGS_LIMIT = 64 << 20 };

struct child {
	const struct envelope *request;
	struct strv strings; /* the working directory, argv, the environment */
	int terminal;
	int report;
	bool helps_renames;
};

static int take_streams(const struct child *child)
{
	const int *fds = child->request->fds;
	AUTO_FD int input = fds[3] >= 0 ? dup_fd(fds[3]) : open("/dev/null", O_RDWR | O_CLOEXEC);
	if (input < 0 || dup2(input, STDIN_FILENO) < 0 || dup2(fds[1], STDOUT_FILENO) < 0)
		return -1;
	return dup2(fds[2], STDERR_FILENO);
}

/* A server's client has no other directory to start from, and so could never undo a chmod of this one. */
static int enter_directory(const struct child *child)
{
	const char *path = child->strings.items[0];
	struct stat status;
	if (chdir(path) == 0)
		return 0;
	if (errno != EACCES || !(child->request->message.flags & FLAG_REPAIR_CWD) || stat(path, &status) < 0)
		return -1;
	return chmod(path, (status.st_mode & ALLPERMS) | S_IXUSR) < 0 ? -1 : chdir(path);
}

static int set_up_job(const struct child *child, struct error *err)
{
	bool foreground = child->request->message.flags & FLAG_FOREGROUND;
	if (setpgid(0, 0) < 0 || (foreground && tcsetpgrp(child->terminal, getpid()) < 0) ||
	    take_streams(child) < 0)
		return fail_errno(err, "cannot set up the command's streams");
	if (enter_directory(child) < 0) {
		error_set_errno(err, "cannot enter %s in the sandbox", child->strings.items[0]);
		return fail_advice(err, "if an earlier run removed it, start from the top of the project");
	}

	/* Prevents one fallocate() from taking the disk at a stroke, and has init see renames where it must. */
	AUTO_FD int listener = seccomp_listen(child->helps_renames ? FILTER_KERNEL_ENGINE : FILTER_ALLOCATIONS);
	if (listener < 0 && errno != EBUSY)
		return fail_errno(err, "cannot watch the command's system calls");
	if (message_send(child->report, (struct message){ .type = MESSAGE_STARTED }, &listener, listener >= 0) < 0)
		return fail_errno(err, "cannot reach init");

	/* By these a job asks for the keyboard, and a shell ignores them in a command substitution. */
	signal(SIGTTIN, SIG_DFL);
	signal(SIGTTOU, SIG_DFL);

	/* Prevents the program from inheriting init's sockets, or the listener for its own system calls. */
	sigset_t none;
	sigemptyset(&none);
	if (close_range(3, ~0U, CLOSE_RANGE_CLOEXEC) < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0)
		return fail_errno(err, "cannot close descriptors");
	return 0;
}

static _Noreturn void become_job(const struct child *child)
{
	struct error err = { 0 };
	if (set_up_job(child, &err) < 0) {
		message_send_error(child->report, &err);
		_exit(1);
	}

	size_t argc = (size_t)child->request->message.value;
	char **argv = xcalloc(argc + 1, sizeof(*argv));
	for (size_t i = 0; i < argc; i++)
		argv[i] = child->strings.items[1 + i];
	environ = child->strings.items + 1 + argc;
	/* A file call executes nothing, so it has to close those descriptors itself. */
	if (child->request->message.flags & FLAG_FILE_RPC)
		_exit(argc != 2 || close_all_except(NULL, 0) < 0 ? EINVAL : file_rpc_serve(argv[0], argv[1]));
	execvp(argv[0], argv);
	message_send(child->report, (struct message){ .type = MESSAGE_NOT_STARTED, .value = errno }, NULL, 0);
	_exit(1);
}

static void child_free(struct child *child)
{
	strv_free(&child->strings);
	close_fd(&child->report);
}

static int read_strings(struct child *child, struct error *err)
{
	AUTO(buf) packed = { 0 };
	if (read_all(child->request->fds[0], STRINGS_LIMIT, &packed) < 0)
		return fail_errno(err, "cannot read the command");
	strv_split(&child->strings, packed.data, packed.len, '\0');
	int argc = child->request->message.value;
	return argc > 0 && (size_t)argc < child->strings.len ? 0 : fail_out_of_turn(1, err);
}

int job_spawn(struct job *job, const struct envelope *request, int terminal, bool helps_renames,
	      struct message *answer, struct error *err)
{
	AUTO(child)
	child = { .request = request, .terminal = terminal, .report = -1, .helps_renames = helps_renames };
	if (read_strings(&child, err) < 0)
		return -1;
	AUTO_FD int reports = -1;
	if (packet_pair(&reports, &child.report) < 0)
		return fail_errno(err, "cannot start the command");

	*job = (struct job){ .number = request->message.job, .pid = fork(), .listener = -1 };
	if (job->pid < 0) {
		error_set_errno(err, "cannot start the command");
		return fail_advice(err, "the sandbox may be at its limit of --pids, or you at that of ulimit -u");
	}
	if (job->pid == 0)
		become_job(&child);
	close_fd(&child.report);

	/* The child reports once before exec, and a second time only if that fails. */
	AUTO(envelope) report = ENVELOPE_INIT;
	if (message_expect(reports, MESSAGE_STARTED, &report, err) < 0)
		return -1;
	job->listener = take_fd(&report.fds[0]);
	if (message_receive(reports, &report, err) < 0)
		return -1;
	*answer = report.message;
	answer->job = job->number;
	answer->flags = helps_renames && job->listener < 0 ? FLAG_PLAIN_RENAME : 0;
	return 0;
}
