/* One job in a served sandbox, whose output the server pulls as it needs it. All that comes back is hostile. */
#pragma once

#include "serve/pool.h"

enum { TASK_OUTPUT_LIMIT = 256 << 20 };

enum task_ending { TASK_EXITED, TASK_TIMED_OUT, TASK_TOO_MUCH_OUTPUT, TASK_CANCELLED };

struct task {
	/* The caller sets these. */
	struct pool_ref ref; /* the task takes it */
	int cancel;          /* polled for cancel_events; or -1 */
	short cancel_events;
	int64_t timeout;

	int connection;
	unsigned generation;
	int pipes[2];
	int left[2]; /* what they held when the job ended, and is yet to be read */
	int turn;
	int64_t due;
	size_t total;
	bool has_ended;
	bool left_nothing;

	/* Once task_read() has returned 0. */
	enum task_ending ending;
	int code;
};

#define TASK_INIT                                                   \
	{                                                           \
		.cancel = -1, .connection = -1, .pipes = { -1, -1 } \
	}

/* input is a file, or -1. */
int task_start(struct task *task, const struct strv *argv, bool is_file_call, int input, struct error *err);

/* For a caller that may not read for long: has the attach process enforce the timeout too, to the second. */
void task_delegate_timeout(const struct task *task);

/* Waits for more output, and sets *stream to 0 or 1. Returns 0 when the job has ended and all is read. */
size_t task_read(struct task *task, char *chunk, size_t size, int *stream);

/* Kills the job and all that it started, unless it has ended by itself, and drops the reference. */
void task_free(struct task *task);
