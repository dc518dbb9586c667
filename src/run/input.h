/*
 * Standard input when it is not a terminal. A pipe or socket is handed over as it is. A file is fed through a pipe,
 * since the command could reopen it for writing through /proc; what the command leaves unread is given back.
 */
#pragma once

#include "run/loop.h"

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
