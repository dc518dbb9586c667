/* The command that a run or --enter starts in a sandbox, with its streams, its terminal and its signals. */
#pragma once

#include "base/sys/report.h"
#include "run/job_control.h"
#include "run/streams.h"
#include "run/supervisor.h"
#include "sandbox/instance.h"

struct run_command {
	struct instance *instance; /* borrowed, like plan */
	const struct plan *plan;
	bool is_outlived; /* by the sandbox, where what it left running may keep its streams open */

	struct terminal terminal;
	struct job_control job_control;
	struct input input;
	struct output outputs[2];
	int streams[3]; /* the command's ends, until it has them */
	struct message started;
	bool was_killed; /* by a signal */
};

struct run_command run_command_prepare(struct instance *instance, const struct plan *plan, struct run_log *log);

/* Catches signals, starts the command and adds its handlers. If it cannot be executed, that ends the loop. */
int run_command_start(struct run_command *command, int64_t timeout, struct loop *loop, struct error *err);

/* Takes what message_receive() gave from init. The command's exit ends the loop, with its exit code. */
void run_command_on_message(struct run_command *command, int received, struct message message, struct loop *loop);

/* Gives the terminal and the signals back, and passes on the rest of the output. */
void run_command_finish(struct run_command *command, bool was_cut_short);

/* After that: says what went wrong. Returns agentwrap's exit code, given the loop's result. */
int run_command_report(struct run_command *command, int code, struct run_outcome *outcome, struct report *report,
		       struct error *err);
