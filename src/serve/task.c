#include "serve/task.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "base/sys/clock.h"
#include "sandbox/instance.h"

enum { KILL_MILLISECONDS = 2000 };

static void record_exit(struct task *task, struct message message)
{
	task->has_ended = true;
	task->code = message.value & 0xff;
	task->left_nothing = message.flags & FLAG_LAST;
	if ((message.flags & FLAG_KILLED_ALL) && task->ending == TASK_EXITED)
		task->ending = TASK_TIMED_OUT;
	for (size_t i = 0; i < ARRAY_LEN(task->pipes); i++)
		ioctl(task->pipes[i], FIONREAD, &task->left[i]);
}

/* A job can kill or stop its attach process, and would then be out of reach of its time limit. */
static void kill_whole_sandbox(struct task *task)
{
	close_fd(&task->connection);
	served_sandbox_kill_all(task->ref.served, task->generation);
	record_exit(task, (struct message){ .value = 128 + SIGKILL });
}

/* As a shell would. */
static void report_exec_failure(struct task *task, const char *program, int failure, int errors)
{
	AUTO_FREE char *line =
		xasprintf("%.256s: %s\n", program,
			  failure == ENOENT ? "command not found in the sandbox" : strerror(failure));
	write_all(errors, line, strlen(line));
	record_exit(task, (struct message){ .value = failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN });
}

int task_start(struct task *task, const struct strv *argv, bool is_file_call, int input, struct error *err)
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

	AUTO_FD int connection = served_sandbox_attach(task->ref.served, err);
	struct instance instance = { .socket = connection, .ready = true };
	struct launch launch = { argv,
				 0,
				 { input, their_out, their_errors },
				 .flags = FLAG_REPAIR_CWD | (is_file_call ? FLAG_FILE_RPC : 0) };
	struct message answer = { MESSAGE_FAILED };
	if (connection < 0)
		return -1;
	task->generation = task->ref.served->generation;
	if (instance_spawn(&instance, &task->ref.served->plan, &launch, &answer, err) < 0) {
		err->code = 0;
		if (answer.type == MESSAGE_FAILED)
			return -1;
		error_free(err); /* The job was quicker than the message about its start. */
		kill_whole_sandbox(task);
		return 0;
	}
	task->connection = take_fd(&connection);
	task->due = clock_milliseconds() + task->timeout;
	if (answer.type == MESSAGE_NOT_STARTED)
		report_exec_failure(task, argv->items[0], answer.value, their_errors);
	return 0;
}

void task_delegate_timeout(const struct task *task)
{
	message_send(task->connection,
		     (struct message){ .type = MESSAGE_DEADLINE, .value = (int32_t)((task->timeout + 999) / 1000) },
		     NULL, 0);
}

static void receive_message(struct task *task)
{
	AUTO(envelope) message = ENVELOPE_INIT;
	AUTO(error) gone = { 0 };
	if (message_receive(task->connection, &message, &gone) <= 0)
		kill_whole_sandbox(task);
	else if (message.message.type == MESSAGE_EXITED)
		record_exit(task, message.message);
	/* On a kernel without CONFIG_PROC_CHILDREN an attach process cannot find all that it has to kill. */
	if ((message.message.flags & FLAG_KILLED_ALL) && !(message.message.flags & FLAG_LAST))
		kill_whole_sandbox(task);
}

static void kill_job(struct task *task, enum task_ending ending)
{
	int64_t due = clock_milliseconds() + KILL_MILLISECONDS;
	task->ending = ending;
	if (task->has_ended)
		return;
	message_send(task->connection, (struct message){ .type = MESSAGE_KILL_ALL }, NULL, 0);
	while (!task->has_ended && clock_timeout(due) && fd_is_ready(task->connection, clock_timeout(due)))
		receive_message(task);
	if (!task->has_ended)
		kill_whole_sandbox(task);
}

/* Returns the stream to read from, or -1 if the job has ended and left nothing to read. The two take turns. */
static int wait_for_output(struct task *task)
{
	enum { CONNECTION = 2, CANCEL };
	while (!task->has_ended) {
		struct pollfd watched[] = { { task->pipes[0], POLLIN },
					    { task->pipes[1], POLLIN },
					    [CONNECTION] = { task->connection, POLLIN },
					    [CANCEL] = { task->cancel, task->cancel_events } };
		poll(watched, ARRAY_LEN(watched), clock_timeout(task->due));
		task->turn ^= 1;
		if (watched[CONNECTION].revents)
			receive_message(task);
		if (task->has_ended)
			break;
		if (watched[CANCEL].revents || !clock_timeout(task->due))
			kill_job(task, watched[CANCEL].revents ? TASK_CANCELLED : TASK_TIMED_OUT);
		else if (watched[0].revents || watched[1].revents)
			return watched[task->turn].revents ? task->turn : !task->turn;
	}
	return task->left[0] > 0 ? 0 : task->left[1] > 0 ? 1 : -1;
}

size_t task_read(struct task *task, char *chunk, size_t size, int *stream)
{
	while (task->ending != TASK_TOO_MUCH_OUTPUT) {
		if ((*stream = wait_for_output(task)) < 0)
			return 0;
		int *left = &task->left[*stream];
		ssize_t got = read(task->pipes[*stream], chunk, task->has_ended ? MIN(size, (size_t)*left) : size);
		*left = got > 0 ? *left - (int)MIN(got, *left) : 0;
		if (got == 0)
			close_fd(&task->pipes[*stream]);
		if (got > 0 && (task->total += (size_t)got) <= TASK_OUTPUT_LIMIT)
			return (size_t)got;
		if (got > 0)
			kill_job(task, TASK_TOO_MUCH_OUTPUT);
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
	message_send(task->connection, (struct message){ .type = MESSAGE_DRAIN }, fds, count);
}

void task_free(struct task *task)
{
	if (task->connection >= 0 && !task->has_ended)
		kill_job(task, TASK_CANCELLED);
	if (task->connection >= 0 && task->left_nothing)
		served_sandbox_keep_connection(task->ref.served, take_fd(&task->connection));
	if (task->connection >= 0)
		hand_over_pipes(task);
	close_fd(&task->connection);
	close_fd(&task->pipes[0]);
	close_fd(&task->pipes[1]);
	pool_ref_free(&task->ref);
}
