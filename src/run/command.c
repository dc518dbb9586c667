#include "run/command.h"

#include <errno.h>

#include "base/sys/clock.h"

struct run_command run_command_prepare(struct instance *instance, const struct plan *plan, struct run_log *log)
{
	return (struct run_command){ instance,
				     plan,
				     .terminal = terminal_find(log, plan->may_copy),
				     .job_control = { .signals = -1 },
				     .input = INPUT_INIT,
				     .streams = { -1, -1, -1 } };
}

static int connect_stream(struct run_command *self, int stream, int slave, struct error *err)
{
	int *inside = &self->streams[stream];
	if (isatty(stream))
		*inside = dup_fd(slave);
	else if (stream == STDIN_FILENO)
		return input_start(&self->input, inside, err);
	else if (stream == STDERR_FILENO && fd_same_file(STDOUT_FILENO, STDERR_FILENO))
		*inside = dup_fd(self->streams[STDOUT_FILENO]); /* One pipe keeps their order. */
	else
		return *inside = output_start(&self->outputs[stream - 1], stream, self->is_outlived,
					      self->terminal.log, err);
	return *inside < 0 ? fail_errno(err, "cannot pass on the command's streams") : 0;
}

static int connect_streams(struct run_command *self, struct error *err)
{
	int ends[2] = { -1, -1 };
	if (self->terminal.keyboard >= 0 && instance_open_terminal(self->instance, ends, err) < 0)
		return -1;
	AUTO_FD int slave = ends[1];
	if (ends[0] >= 0 && terminal_connect(&self->terminal, ends[0]) < 0)
		return fail_errno(err, "cannot set up the sandbox's terminal");

	for (int stream = 0; stream < 3; stream++)
		if (connect_stream(self, stream, slave, err) < 0)
			return -1;
	return 0;
}

static void close_streams(struct run_command *self)
{
	for (int stream = 0; stream < 3; stream++)
		close_fd(&self->streams[stream]);
}

int run_command_start(struct run_command *self, int64_t timeout, struct loop *loop, struct error *err)
{
	if (job_control_start(&self->job_control, &self->terminal, self->instance->socket, err) < 0 ||
	    connect_streams(self, err) < 0)
		return -1;
	struct launch launch = { &self->plan->argv,
				 0,
				 { self->streams[0], self->streams[1], self->streams[2] },
				 job_control_claim_terminal(&self->job_control) };
	if (instance_spawn(self->instance, self->plan, &launch, &self->started, err) < 0)
		return -1;
	close_streams(self);
	if (self->started.type == MESSAGE_NOT_STARTED)
		loop_end(loop, self->started.value == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);

	self->job_control.due = timeout ? clock_milliseconds() + timeout : 0;
	terminal_register(&self->terminal, loop);
	input_register(&self->input, loop);
	job_control_register(&self->job_control, loop);
	return 0;
}

void run_command_on_message(struct run_command *self, int received, struct message message, struct loop *loop)
{
	if (received > 0 && message.type == MESSAGE_STOPPED) {
		job_control_on_stop(&self->job_control, message.value);
	} else if (received > 0 && message.type == MESSAGE_EXITED) {
		self->was_killed = message.flags & FLAG_KILLED;
		loop_end(loop, message.value & 0xff);
	} else {
		loop_end(loop, fail_out_of_turn(received, loop->err));
	}
}

/* Signals come back before the output is waited for, so that the user can interrupt a reader that has stalled. */
void run_command_finish(struct run_command *self, bool was_cut_short)
{
	close_streams(self);
	if (was_cut_short || self->job_control.signals_sent)
		terminal_reset_screen(&self->terminal);
	terminal_free(&self->terminal);
	input_free(&self->input);
	job_control_free(&self->job_control);
	output_finish(&self->outputs[0]);
	output_finish(&self->outputs[1]);
}

static void report_start(const struct run_command *self, struct report *report)
{
	const char *program = self->plan->argv.items[0];
	if (self->started.type == MESSAGE_NOT_STARTED && self->started.value == ENOENT)
		report_warning(report,
			       "%s: command not found in the sandbox; check its name, or show it with --mount-ro",
			       program);
	else if (self->started.type == MESSAGE_NOT_STARTED)
		report_warning(report, "cannot run %s: %s; check that it is an executable file", program,
			       strerror(self->started.value));
	if (self->started.flags & FLAG_PLAIN_RENAME)
		report_note(
			report,
			"another seccomp listener is in place, so renames of the project's directories fail with EXDEV");
}

int run_command_report(struct run_command *self, int code, struct run_outcome *outcome, struct report *report,
		       struct error *err)
{
	bool timed_out = self->job_control.timed_out;
	report_start(self, report);
	if (timed_out)
		report_warning(report, "the time of --timeout is up, so the command was ended");
	run_log_finish(self->terminal.log, report);

	outcome->aborted |= self->job_control.signals_sent && !timed_out;
	if (self->was_killed && code == 128 + SIGINT && !timed_out)
		outcome->interrupt = self->terminal.interrupted ? INTERRUPT_GROUP : INTERRUPT_SELF;
	if (code < 0)
		return -1;

	/* The command was told that these writes had worked. */
	errno = self->outputs[0].failure ? self->outputs[0].failure : self->outputs[1].failure;
	return errno ? fail_errno(err, "cannot pass on the command's output") : timed_out ? EXIT_TIMED_OUT : code;
}
