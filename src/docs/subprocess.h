/*
 * Runs git or the indexer on hostile input: limited in time and in what it writes, and killed if this process
 * dies.
 */
#pragma once

#include "base/sys/process.h"

struct subprocess_options {
	const char *const *argv; /* the first word is a full path */
	char *const *env;
	const struct buf *input; /* or NULL */
	size_t size_limit;       /* of any one file, its output included */
	int seconds;
	bool pipe_output; /* and not a file in memory */
};

/* A zeroed one is idle. */
struct subprocess {
	pid_t pid;
	int pidfd;
	int out;
	int errors;
	int seconds;
	int64_t deadline;
	bool started;
};

int subprocess_start(struct subprocess *subprocess, const struct subprocess_options *options, struct error *err);

/* Waits for a moment. False once it has ended, or is out of time. */
bool subprocess_is_busy(const struct subprocess *subprocess);

/* Returns its exit code, and what it wrote, unless that went to a pipe. Running out of time is a failure. */
int subprocess_finish(struct subprocess *subprocess, struct capture *capture, struct error *err);

/* Kills it if need be, and leaves it idle. */
void subprocess_free(struct subprocess *subprocess);
