/* A program that works on hostile input for an update: bounded in time and in what it writes, and dying with us. */
#pragma once

#include "base/sys/process.h"

struct job {
	const char *const *argv; /* the first word is a full path */
	char *const *env;
	const struct buf *input; /* or NULL */
	size_t size_limit;       /* of any one file, its output included */
	int seconds;
	bool streams; /* its output is a pipe, and not a file */
};

/* A zeroed one is idle. */
struct worker {
	pid_t pid;
	int handle;
	int out;
	int errors;
	int seconds;
	int64_t deadline;
	bool started;
};

int worker_start(struct worker *worker, const struct job *job, struct error *err);

/* Waits for a moment. False once it has ended, or is out of time. */
bool worker_is_busy(const struct worker *worker);

/* Returns its exit code, and what it wrote, but for a pipe. Running out of time is a failure. */
int worker_finish(struct worker *worker, struct capture *capture, struct error *err);

/* Kills it if need be, and leaves it idle. */
void worker_free(struct worker *worker);
