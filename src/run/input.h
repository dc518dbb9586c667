/*
 * Standard input when it is not a terminal. A pipe or socket is handed over as it is. A file is fed through a pipe,
 * since the command could reopen it for writing through /proc; what the command leaves unread is given back.
 */
#pragma once

#include "base/error.h"

struct input {
	int feed;   /* to be polled for room while it is not -1 */
	int unread; /* the pipe's other end */
};

#define INPUT_INIT     \
	{              \
		-1, -1 \
	}

/* *inside gets the command's stdin, or -1 for /dev/null. */
int input_start(struct input *input, int *inside, struct error *err);
void input_feed(struct input *input);
void input_free(struct input *input);
