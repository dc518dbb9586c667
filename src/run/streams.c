#include "run/streams.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/sys/fd.h"

int input_start(struct input *input, int *inside, struct error *err)
{
	struct stat status;
	if (fstat(STDIN_FILENO, &status) < 0)
		return fail_errno(err, "cannot examine standard input");
	if (S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3))
		return 0;

	int ends[2] = { -1, -1 };
	bool direct = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
	int made = direct ? 0 : pipe2(ends, O_CLOEXEC);
	*input = (struct input){ .feed = ends[1], .unread = ends[0] };
	if (made < 0 || (!direct && fcntl(input->feed, F_SETFL, O_NONBLOCK) < 0) ||
	    (*inside = dup_fd(direct ? STDIN_FILENO : input->unread)) < 0)
		return fail_errno(err, "cannot pass on standard input");
	return 0;
}

static void feed(void *data, struct event event)
{
	enum { CHUNK_LIMIT = 16 };
	struct input *input = data;
	char chunk[PIPE_BUF]; /* A pipe with room takes this much whole. */
	for (int i = 0; i < CHUNK_LIMIT; i++) {
		ssize_t got = TEMP_FAILURE_RETRY(read(STDIN_FILENO, chunk, sizeof(chunk)));
		if (got <= 0)
			close_fd(&input->feed);
		else if (write(input->feed, chunk, (size_t)got) < 0)
			lseek(STDIN_FILENO, -got, SEEK_CUR);
		if (got < PIPE_BUF || poll(&(struct pollfd){ input->feed, POLLOUT }, 1, 0) <= 0)
			break;
	}
}

void input_register(struct input *input, struct loop *loop)
{
	loop_add(loop, (struct handler){ feed, input, &input->feed, .events = POLLOUT });
}

void input_free(struct input *input)
{
	int waiting = 0;
	if (input->unread >= 0 && ioctl(input->unread, FIONREAD, &waiting) == 0)
		lseek(STDIN_FILENO, -waiting, SEEK_CUR);
	close_fd(&input->feed);
	close_fd(&input->unread);
}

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
