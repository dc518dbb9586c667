/*
 * The command's standard streams where they are not a terminal. The command never gets a file of the host's, which
 * it could reopen for writing through /proc.
 */
#pragma once

#include "run/log.h"
#include "run/loop.h"

/* A pipe or socket is handed over as it is. A file is fed through a pipe, and what stays unread is given back. */
struct input {
	int feed;   /* the end that we write to; -1 at the end of the file */
	int unread; /* the pipe's other end */
};

#define INPUT_INIT     \
	{              \
		-1, -1 \
	}

/* *inside gets the command's stdin, or -1 for /dev/null. */
int input_start(struct input *input, int *inside, struct error *err);
void input_register(struct input *input, struct loop *loop);
void input_free(struct input *input);

/* Each has a pipe and a thread, so that a stalled reader holds up nothing else. */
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
