/*
 * Keeps room for the host on the state directory's file system. No event tells of free space, so it is looked at as
 * often as the fastest writer could use it up: seldom while there is plenty. Once it is short, the sandbox's own
 * files tell who is taking it. A thread does all this, which a run that ends before the first look never starts.
 */
#pragma once

#include <pthread.h>

#include "sandbox/overlay.h"
#include "sys/report.h"

/* Bytes and inodes. */
enum { ROOM_BYTES, ROOM_FILES, ROOM_KINDS };

struct room_amount {
	int64_t of[ROOM_KINDS];
};

#define ROOM_UNLIMITED ((struct room_amount){ { INT64_MAX, INT64_MAX } })

struct room {
	/* Borrowed. */
	const char *session;
	const struct plan *plan;
	const struct overlays *overlays;
	pid_t init;

	struct room_amount reserve;
	struct room_amount mark; /* what was free at the time since */
	struct timespec since;   /* the latest look that found plenty, or the start */
	int64_t due;             /* when to start the thread; or 0 */
	pthread_t thread;
	int stopping;      /* an eventfd, while there is a thread; else -1 */
	bool is_exhausted; /* so the thread has killed init */
};

/* Before anything runs, with the borrowed members set and stopping -1. A reserve of 0 is the default. */
void room_start(struct room *room, int64_t reserve);
/* Starts the thread if due has passed. */
int room_attend(struct room *room, struct error *err);
/* Before init is reaped. */
void room_stop(struct room *room);
/* After the run: if it has left too little, frees what can be freed and says so. */
void room_finish(const struct room *room, struct report *report);
