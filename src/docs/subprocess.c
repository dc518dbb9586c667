#include "docs/subprocess.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/sys/clock.h"
#include "base/sys/fd.h"

static int lower_limit(int resource, rlim_t most)
{
	struct rlimit limit;
	if (getrlimit(resource, &limit) < 0)
		return -1;
	return limit.rlim_cur <= most ? 0 : setrlimit(resource, &(struct rlimit){ most, most });
}

static _Noreturn void exec_child(const struct subprocess_options *options, pid_t parent, const int streams[3])
{
	for (int i = 0; i < 3; i++)
		if (dup2(streams[i], i) < 0)
			_exit(126);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0 && getppid() == parent &&
	    signal(SIGXFSZ, SIG_DFL) != SIG_ERR && lower_limit(RLIMIT_CORE, 0) == 0 &&
	    lower_limit(RLIMIT_FSIZE, options->size_limit) == 0)
		execve(options->argv[0], (char *const *)options->argv, options->env ? options->env : environ);
	perror(options->argv[0]);
	_exit(126);
}

/* Returns the end that the subprocess writes to. */
static int open_output(struct subprocess *subprocess, bool as_pipe)
{
	int ends[2];
	if (!as_pipe)
		return replace_fd(&subprocess->out, memory_file("", 0)) < 0 ? -1 : dup_fd(subprocess->out);
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	subprocess->out = ends[0];
	return ends[1];
}

int subprocess_start(struct subprocess *subprocess, const struct subprocess_options *options, struct error *err)
{
	*subprocess = (struct subprocess){ .pidfd = -1,
					   .out = -1,
					   .errors = memory_file("", 0),
					   .seconds = options->seconds,
					   .deadline = clock_milliseconds() + (int64_t)options->seconds * 1000,
					   .started = true };
	AUTO_FD int in =
		options->input ? memory_file(options->input->data, options->input->len) : memory_file("", 0);
	AUTO_FD int out = open_output(subprocess, options->pipe_output);
	if (in < 0 || out < 0 || subprocess->errors < 0)
		return fail_errno(err, "cannot prepare to run %s", options->argv[0]);

	pid_t parent = getpid();
	subprocess->pid = fork();
	if (subprocess->pid == 0)
		exec_child(options, parent, (int[]){ in, out, subprocess->errors });
	if (subprocess->pid < 0 ||
	    replace_fd(&subprocess->pidfd, (int)syscall(SYS_pidfd_open, subprocess->pid, 0)) < 0)
		return fail_errno(err, "cannot run %s", options->argv[0]);
	return 0;
}

bool subprocess_is_busy(const struct subprocess *subprocess)
{
	enum { WAIT_MILLISECONDS = 125 };
	return !fd_is_ready(subprocess->pidfd, WAIT_MILLISECONDS) && clock_timeout(subprocess->deadline) > 0;
}

/* The end is where a program says why it gave up. */
static int read_tail(int fd, off_t most, struct buf *out)
{
	off_t size = lseek(fd, 0, SEEK_END);
	if (size < 0)
		return errno == ESPIPE ? 0 : -1;
	return lseek(fd, size > most ? size - most : 0, SEEK_SET) < 0 ? -1 : read_all(fd, (size_t)-1, out);
}

int subprocess_finish(struct subprocess *subprocess, struct capture *capture, struct error *err)
{
	enum { ERRORS_LIMIT = 64 << 10 };
	if (!fd_is_ready(subprocess->pidfd, clock_timeout(subprocess->deadline)))
		return fail(err, "it was not done after %d seconds; try again later", subprocess->seconds);
	int code = process_wait(subprocess->pid);
	subprocess->pid = 0;
	if (code < 0 || read_tail(subprocess->out, INT32_MAX, &capture->out) < 0 ||
	    read_tail(subprocess->errors, ERRORS_LIMIT, &capture->errors) < 0)
		return fail_errno(err, "cannot read its output");
	return code;
}

void subprocess_free(struct subprocess *subprocess)
{
	if (!subprocess->started)
		return;
	process_end(&subprocess->pid);
	close_fd(&subprocess->pidfd);
	close_fd(&subprocess->out);
	close_fd(&subprocess->errors);
	subprocess->started = false;
}
