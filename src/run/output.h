/*
 * Relays one output stream that is not a terminal. The command gets a pipe and never the host's file, which it
 * could reopen through /proc. Each stream has a thread, so that a stalled reader holds up nothing else.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/error.h"
#include "run/log.h"

struct output {
	struct run_log *log;
	int from;
	int to;
	int stop;    /* an eventfd, if writers may outlive the command; else -1 */
	int failure; /* the errno of a write that lost output */
	pthread_t thread;
	bool running;
};

/* Returns the end for the command to write to. */
int output_start(struct output *output, int to, bool is_outlived, struct run_log *log, struct error *err);

/*
 * Waits until all has been passed on: what was written so far if writers may outlive the command, else until every
 * writer is gone.
 */
void output_finish(struct output *output);
