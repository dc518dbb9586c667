/*
 * Job control between the host and the sandbox: the command's stops become agentwrap's, and agentwrap's signals the
 * command's. In a pipeline the command starts in the background of its terminal, and gets the keyboard only once it
 * asks for it.
 */
#pragma once

#include <signal.h>

#include "run/control.h"
#include "run/terminal.h"

/* What --abort sends if the control socket fails it. Any other signal would be passed on, and could be ignored. */
#define SIGNAL_ABORT SIGRTMIN

enum { END_GRACE_MILLISECONDS = 5000 };

struct job_control {
	struct terminal *terminal;
	const struct control *control; /* optional: kept answering while agentwrap is stopped */
	int socket;                    /* to init; borrowed */
	int signals;                   /* a signalfd */
	sigset_t handled;
	bool wants_keyboard;
	bool stop_requested;
	bool only_command_stopped; /* the command stopped, and agentwrap did not */
	size_t signals_sent;       /* to end the command */
	int64_t due;               /* when to take the next step in ending the command; or 0 */
	bool timed_out;
};

/* Has an abort that comes while the sandbox is built wait for job_control_start(). */
void job_control_defer_abort(void);

/* Starts catching signals; before any thread exists. */
int job_control_start(struct job_control *self, struct terminal *terminal, int socket, struct error *err);

/* For the deadline and for a hang-up. The caller adds the handler for signals. */
void job_control_register(struct job_control *self, struct loop *loop);

/* Takes the terminal if the command should have it now, and says whether it did. */
bool job_control_claim_terminal(struct job_control *self);

/* Handles one waiting signal and returns its number, or 0. */
int job_control_on_signal(struct job_control *self);
void job_control_on_stop(struct job_control *self, int signal);

/* Asks the command to end, and in the end kills it. */
void job_control_abort(struct job_control *self);

/* Signals take their usual effect again. */
void job_control_free(struct job_control *self);
