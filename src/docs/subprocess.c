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

static _Noreturn void become(const struct job *job, pid_t parent, const int streams[3])
{
	for (int i = 0; i < 3; i++)
		if (dup2(streams[i], i) < 0)
			_exit(126);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0 && getppid() == parent &&
	    signal(SIGXFSZ, SIG_DFL) != SIG_ERR && lower_limit(RLIMIT_CORE, 0) == 0 &&
	    lower_limit(RLIMIT_FSIZE, job->size_limit) == 0)
		execve(job->argv[0], (char *const *)job->argv, job->env ? job->env : environ);
	perror(job->argv[0]);
	_exit(126);
}

/* Returns the end that the worker writes to. */
static int open_output(struct worker *worker, bool streams)
{
	int ends[2];
	if (!streams)
		return replace_fd(&worker->out, memory_file("", 0)) < 0 ? -1 : dup_fd(worker->out);
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	worker->out = ends[0];
	return ends[1];
}

int worker_start(struct worker *worker, const struct job *job, struct error *err)
{
	*worker = (struct worker){ .handle = -1,
				   .out = -1,
				   .errors = memory_file("", 0),
				   .seconds = job->seconds,
				   .deadline = clock_milliseconds() + (int64_t)job->seconds * 1000,
				   .started = true };
	AUTO_FD int in = job->input ? memory_file(job->input->data, job->input->len) : memory_file("", 0);
	AUTO_FD int out = open_output(worker, job->streams);
	if (in < 0 || out < 0 || worker->errors < 0)
		return fail_errno(err, "cannot prepare to run %s", job->argv[0]);

	pid_t parent = getpid();
	worker->pid = fork();
	if (worker->pid == 0)
		become(job, parent, (int[]){ in, out, worker->errors });
	if (worker->pid < 0 || replace_fd(&worker->handle, (int)syscall(SYS_pidfd_open, worker->pid, 0)) < 0)
		return fail_errno(err, "cannot run %s", job->argv[0]);
	return 0;
}

bool worker_is_busy(const struct worker *worker)
{
	enum { MOMENT = 125 };
	return !fd_is_ready(worker->handle, MOMENT) && clock_timeout(worker->deadline) > 0;
}

/* The end is where a program says why it gave up. */
static int read_end(int fd, off_t most, struct buf *out)
{
	off_t size = lseek(fd, 0, SEEK_END);
	if (size < 0)
		return errno == ESPIPE ? 0 : -1;
	return lseek(fd, size > most ? size - most : 0, SEEK_SET) < 0 ? -1 : read_all(fd, (size_t)-1, out);
}

int worker_finish(struct worker *worker, struct capture *capture, struct error *err)
{
	enum { ERRORS_LIMIT = 64 << 10 };
	if (!fd_is_ready(worker->handle, clock_timeout(worker->deadline)))
		return fail(err, "it was not done after %d seconds; try again later", worker->seconds);
	int code = process_wait(worker->pid);
	worker->pid = 0;
	if (code < 0 || read_end(worker->out, INT32_MAX, &capture->out) < 0 ||
	    read_end(worker->errors, ERRORS_LIMIT, &capture->errors) < 0)
		return fail_errno(err, "cannot read its output");
	return code;
}

void worker_free(struct worker *worker)
{
	if (!worker->started)
		return;
	process_end(&worker->pid);
	close_fd(&worker->handle);
	close_fd(&worker->out);
	close_fd(&worker->errors);
	worker->started = false;
}
