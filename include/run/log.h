/*
 * The log of a run's output, as script(1) writes one: a line of heading, then the bytes. Beside it, each line of
 * the timing file holds a pause in seconds and the number of bytes that follow it. Any thread may add to the log,
 * and neither a failure nor the limit stops the run.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/sys/report.h"

#define RECORD_HEADING "Script started on "

struct run_log {
	pthread_mutex_t lock;
	int fd; /* -1 with --no-log */
	int timing;
	char *timing_path;
	int64_t room;   /* for both files */
	int64_t marked; /* the time that the timing file has reached */
	int64_t burst;  /* when the bytes began that it lacks */
	size_t untimed;
	bool full;
	int failure; /* the errno that ended the recording */
};

#define RUN_LOG_INIT                                                      \
	{                                                                 \
		.lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1, .timing = -1 \
	}

/* Starts a log of this kind among the session's. A limit of 0 is the default. */
int run_log_open(struct run_log *log, const char *session, const char *kind, int64_t limit, struct error *err);
void run_log_add(struct run_log *log, const void *data, size_t len);

/* After the last addition: completes the timing file, and says if the log lacks anything. */
void run_log_finish(struct run_log *log, struct report *report);
void run_log_free(struct run_log *log);

/* The timing file that goes with a log. The caller frees it. */
char *run_log_timing_path(const char *log);
