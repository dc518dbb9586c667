#include "run/input.h"

#include <errno.h>
#include <limits.h>
#include <sys/ioctl.h>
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
	struct input *input = data;
	/* A pipe with room takes this much whole. */
	char chunk[PIPE_BUF];
	ssize_t got = TEMP_FAILURE_RETRY(read(STDIN_FILENO, chunk, sizeof(chunk)));
	if (got <= 0)
		close_fd(&input->feed);
	else if (write(input->feed, chunk, (size_t)got) < 0)
		lseek(STDIN_FILENO, -got, SEEK_CUR);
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
