/*
 * Job control across the sandbox's wall: the command's stops become agentwrap's, and agentwrap's signals the
 * command's. In a pipeline the command starts in the background of its terminal, and gets the keyboard only once it
 * asks for it.
 */
#pragma once

#include <signal.h>

#include "run/terminal.h"

/* What --abort sends to agentwrap. Any other signal would be passed on, and could be ignored. */
#define SIGNAL_ABORT SIGRTMIN

enum { END_GRACE_MILLISECONDS = 5000 };

struct job_control {
	struct terminal *terminal;
	int socket;  /* to init; borrowed */
	int signals; /* a signalfd */
	sigset_t handled;
	bool wants_keyboard;
	bool stop_requested;
	bool stopped_unseen; /* the command stopped, and agentwrap did not */
	size_t end_steps;    /* taken so far */
	int64_t due;         /* when to take the next step in ending the command; or 0 */
	bool timed_out;
	bool ignored; /* every step, as it can be by the child of init that serves a guest */
};

/* Has an abort that comes while the sandbox is built wait for job_control_start(). */
void job_control_defer_abort(void);

/* Starts catching signals; before any thread exists. Returns -1 with errno set. */
int job_control_start(struct job_control *control, struct terminal *terminal, int socket);

/* Takes the terminal if the command should have it now, and says whether it did. */
bool job_control_claim_terminal(struct job_control *control);

/* Handles one waiting signal and returns its number, or 0. */
int job_control_on_signal(struct job_control *control);
void job_control_on_stop(struct job_control *control, int signal);
void job_control_hang_up(const struct job_control *control);

/* Once due has passed: asks the command to end, and in the end kills it. */
void job_control_on_time(struct job_control *control);

/* Signals take their usual effect again. */
void job_control_free(struct job_control *control);
