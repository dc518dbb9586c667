/* The log of a run's output. Any thread may add to it, and a failure never stops the run. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

struct record {
	int fd;             /* -1 with --no-log */
	atomic_int failure; /* the errno that ended the recording */
};

void record_add(struct record *record, const void *data, size_t len);
