#include "run/output.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "base/sys/fd.h"

/* Once it is told to stop, *left counts down what the pipe held then. */
static ssize_t read_chunk(const struct output *output, char *chunk, size_t size, int *left)
{
	struct pollfd watched[] = { { output->from, POLLIN }, { output->stop, POLLIN } };
	if (output->stop >= 0 && *left < 0 && TEMP_FAILURE_RETRY(poll(watched, 2, -1)) > 0 && watched[1].revents)
		ioctl(output->from, FIONREAD, left);
	ssize_t got = TEMP_FAILURE_RETRY(read(output->from, chunk, *left < 0 ? size : MIN(size, (size_t)*left)));
	if (*left > 0 && got > 0)
		*left -= (int)got;
	return got;
}

static void *relay(void *argument)
{
	struct output *output = argument;
	char chunk[65536];
	int left = -1;
	for (ssize_t got; (got = read_chunk(output, chunk, sizeof(chunk), &left)) > 0;) {
		run_log_add(output->log, chunk, (size_t)got);
		if (write_all(output->to, chunk, (size_t)got) < 0) {
			output->failure = errno == EPIPE ? 0 : errno;
			break;
		}
	}
	/* The command's next write now fails, as it would have without us. */
	close_fd(&output->from);
	return NULL;
}

int output_start(struct output *output, int to, bool is_outlived, struct run_log *log, struct error *err)
{
	int ends[2];
	AUTO_FD int stop = is_outlived ? eventfd(0, EFD_CLOEXEC) : -1;
	if ((is_outlived && stop < 0) || pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "cannot create a pipe for the command's output");
	AUTO_FD int inside = ends[1];
	*output = (struct output){ .log = log, .from = ends[0], .to = to, .stop = stop };

	errno = pthread_create(&output->thread, NULL, relay, output);
	if (errno) {
		close_fd(&output->from);
		return fail_errno(err, "cannot start a thread for the command's output");
	}
	output->running = true;
	take_fd(&stop);
	return take_fd(&inside);
}

void output_finish(struct output *output)
{
	if (!output->running)
		return;
	if (output->stop >= 0)
		eventfd_write(output->stop, 1);
	pthread_join(output->thread, NULL);
	close_fd(&output->stop);
	output->running = false;
}
