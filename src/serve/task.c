#include "serve/task.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "base/sys/clock.h"
#include "sandbox/instance.h"

enum { SWEEP_MILLISECONDS = 2000 };

static void note_end(struct task *task, struct message news)
{
	task->has_ended = true;
	task->code = news.value & 0xff;
	task->left_nothing = news.flags & FLAG_LAST;
	if ((news.flags & FLAG_KILLED_ALL) && task->ending == ENDING_OWN)
		task->ending = ENDING_TIME;
	for (size_t i = 0; i < ARRAY_LEN(task->pipes); i++)
		ioctl(task->pipes[i], FIONREAD, &task->left[i]);
}

/* A job can kill or stop its guest, and would then be out of reach of its time limit. */
static void lose_guest(struct task *task)
{
	close_fd(&task->guest);
	served_sandbox_sweep(task->lease, task->era);
	note_end(task, (struct message){ .value = 128 + SIGKILL });
}

/* As a shell would. */
static void tell_of_failure(struct task *task, const char *program, int failure, int errors)
{
	AUTO_FREE char *line =
		xasprintf("%.256s: %s\n", program,
			  failure == ENOENT ? "command not found in the sandbox" : strerror(failure));
	write_all(errors, line, strlen(line));
	note_end(task, (struct message){ .value = failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN });
}

int task_start(struct task *task, const struct strv *argv, bool is_chore, int input, struct error *err)
{
	int out[2] = { -1, -1 };
	int errors[2] = { -1, -1 };
	bool piped = pipe2(out, O_CLOEXEC) == 0 && pipe2(errors, O_CLOEXEC) == 0;
	AUTO_FD int their_out = out[1];
	AUTO_FD int their_errors = errors[1];
	task->pipes[0] = out[0];
	task->pipes[1] = errors[0];
	if (!piped || fcntl(out[0], F_SETFL, O_NONBLOCK) < 0 || fcntl(errors[0], F_SETFL, O_NONBLOCK) < 0)
		return fail(err, "the server cannot create a pipe: %s; raise its ulimit -n", strerror(errno));

	AUTO_FD int guest = served_sandbox_enter(task->lease, err);
	struct instance instance = { .socket = guest, .ready = true };
	struct launch launch = { argv,
				 0,
				 { input, their_out, their_errors },
				 .flags = FLAG_REPAIR_CWD | (is_chore ? FLAG_FILE_RPC : 0) };
	struct message answer = { MESSAGE_FAILED };
	if (guest < 0)
		return -1;
	task->era = task->lease->era;
	if (instance_spawn(&instance, &task->lease->plan, &launch, &answer, err) < 0) {
		err->code = 0;
		if (answer.type == MESSAGE_FAILED)
			return -1;
		error_free(err); /* The job was quicker than the news of its start. */
		lose_guest(task);
		return 0;
	}
	task->guest = take_fd(&guest);
	task->due = clock_milliseconds() + task->timeout;
	if (answer.type == MESSAGE_NOT_STARTED)
		tell_of_failure(task, argv->items[0], answer.value, their_errors);
	return 0;
}

void task_leave_unwatched(const struct task *task)
{
	message_send(task->guest,
		     (struct message){ .type = MESSAGE_DEADLINE, .value = (int32_t)((task->timeout + 999) / 1000) },
		     NULL, 0);
}

static void hear_guest(struct task *task)
{
	AUTO(envelope) news = ENVELOPE_INIT;
	AUTO(error) gone = { 0 };
	if (message_receive(task->guest, &news, &gone) <= 0)
		lose_guest(task);
	else if (news.message.type == MESSAGE_EXITED)
		note_end(task, news.message);
	/* On a kernel without CONFIG_PROC_CHILDREN a guest cannot find all that it has to kill. */
	if ((news.message.flags & FLAG_KILLED_ALL) && !(news.message.flags & FLAG_LAST))
		lose_guest(task);
}

static void end(struct task *task, enum ending ending)
{
	int64_t due = clock_milliseconds() + SWEEP_MILLISECONDS;
	task->ending = ending;
	if (task->has_ended)
		return;
	message_send(task->guest, (struct message){ .type = MESSAGE_KILL_ALL }, NULL, 0);
	while (!task->has_ended && clock_timeout(due) && fd_is_ready(task->guest, clock_timeout(due)))
		hear_guest(task);
	if (!task->has_ended)
		lose_guest(task);
}

/* Returns the stream to read from, or -1 if the job has ended and left nothing to read. The two take turns. */
static int await(struct task *task)
{
	enum { GUEST = 2, CANCEL };
	while (!task->has_ended) {
		struct pollfd watched[] = { { task->pipes[0], POLLIN },
					    { task->pipes[1], POLLIN },
					    [GUEST] = { task->guest, POLLIN },
					    [CANCEL] = { task->cancel, task->cancel_events } };
		poll(watched, ARRAY_LEN(watched), clock_timeout(task->due));
		task->turn ^= 1;
		if (watched[GUEST].revents)
			hear_guest(task);
		if (task->has_ended)
			break;
		if (watched[CANCEL].revents || !clock_timeout(task->due))
			end(task, watched[CANCEL].revents ? ENDING_CANCEL : ENDING_TIME);
		else if (watched[0].revents || watched[1].revents)
			return watched[task->turn].revents ? task->turn : !task->turn;
	}
	return task->left[0] > 0 ? 0 : task->left[1] > 0 ? 1 : -1;
}

size_t task_read(struct task *task, char *chunk, size_t size, int *stream)
{
	while (task->ending != ENDING_FLOOD) {
		if ((*stream = await(task)) < 0)
			return 0;
		int *left = &task->left[*stream];
		ssize_t got = read(task->pipes[*stream], chunk, task->has_ended ? MIN(size, (size_t)*left) : size);
		*left = got > 0 ? *left - (int)MIN(got, *left) : 0;
		if (got == 0)
			close_fd(&task->pipes[*stream]);
		if (got > 0 && (task->total += (size_t)got) <= TASK_OUTPUT_LIMIT)
			return (size_t)got;
		if (got > 0)
			end(task, ENDING_FLOOD);
	}
	return 0;
}

/* What the job left running would die of SIGPIPE at its next line of output. */
static void hand_over_pipes(const struct task *task)
{
	int fds[2];
	size_t count = 0;
	for (size_t i = 0; i < ARRAY_LEN(task->pipes); i++)
		if (task->pipes[i] >= 0)
			fds[count++] = task->pipes[i];
	message_send(task->guest, (struct message){ .type = MESSAGE_DRAIN }, fds, count);
}

void task_free(struct task *task)
{
	if (task->guest >= 0 && !task->has_ended)
		end(task, ENDING_CANCEL);
	if (task->guest >= 0 && task->left_nothing)
		served_sandbox_leave(task->lease, take_fd(&task->guest));
	if (task->guest >= 0)
		hand_over_pipes(task);
	close_fd(&task->guest);
	close_fd(&task->pipes[0]);
	close_fd(&task->pipes[1]);
}
