/*
 * Keeps room for the host on the state directory's file system. No event tells of free space, so it is looked at as
 * often as the fastest writer could use it up: seldom while there is plenty. Once it is short, the sandbox's own
 * files tell who is taking it. A thread does all this, which a run that ends before the first check never starts.
 */
#pragma once

#include <pthread.h>

#include "base/sys/report.h"
#include "run/loop.h"
#include "sandbox/overlay/overlay.h"

/* Bytes and inodes. */
enum { DISK_BYTES, DISK_FILES, DISK_KINDS };

struct disk_amount {
	int64_t of[DISK_KINDS];
};

struct disk_reserve {
	/* Borrowed. */
	const char *session;
	const struct plan *plan;
	const struct overlays *overlays;
	pid_t init;

	struct disk_amount size;
	struct disk_amount free_at_start; /* what was free at the time that the next member holds */
	struct timespec since;            /* the latest check that found plenty, or the start */
	int64_t due;                      /* when to start the thread; or 0 */
	pthread_t thread;
	int stopping;      /* an eventfd, while there is a thread; else -1 */
	bool is_exhausted; /* so the thread has killed init */
};

/* Before anything runs, with the borrowed members set and stopping -1. 0 bytes stand for the default. */
void disk_reserve_start(struct disk_reserve *reserve, int64_t bytes);
void disk_reserve_register(struct disk_reserve *reserve, struct loop *loop);
/* Before init is reaped. */
void disk_reserve_stop(struct disk_reserve *reserve);
/* After the run: if it has left too little, frees what can be freed and says so. */
void disk_reserve_finish(const struct disk_reserve *reserve, struct report *report);
