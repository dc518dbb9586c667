#include "run/output.h"

#include <errno.h>

#include "sys/fd.h"

static void *carry(void *argument)
{
	struct output *output = argument;
	char chunk[65536];
	for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(output->from, chunk, sizeof(chunk)))) > 0;) {
		record_add(output->record, chunk, (size_t)got);
		if (write_all(output->to, chunk, (size_t)got) < 0) {
			output->failure = errno == EPIPE ? 0 : errno;
			break;
		}
	}
	/* The command's next write now fails, as it would have without us. */
	close_fd(&output->from);
	return NULL;
}

int output_start(struct output *output, int to, struct record *record, struct error *err)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "cannot create a pipe for the command's output");
	AUTO_FD int inside = ends[1];
	*output = (struct output){ .record = record, .from = ends[0], .to = to };

	errno = pthread_create(&output->thread, NULL, carry, output);
	if (errno) {
		close_fd(&output->from);
		return fail_errno(err, "cannot start a thread for the command's output");
	}
	output->running = true;
	return take_fd(&inside);
}

void output_finish(struct output *output)
{
	if (output->running)
		pthread_join(output->thread, NULL);
	output->running = false;
}
