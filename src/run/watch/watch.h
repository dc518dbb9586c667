/*
 * The supervisor's threads that work on the projects' overlays during a run. Each overlay has one that follows the
 * host's edits, and for a moment one that warms it. On the kernel engine one more readies directories for a rename.
 * A failure never stops the run.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/sys/report.h"
#include "sandbox/instance.h"

/* How many milliseconds a command runs before it is watched. Most that are short then pay nothing. */
enum { WATCH_DELAY = 20 };

struct watcher;

struct worker {
	pthread_t thread;
	bool running;
};

struct watch {
	int64_t start;
	atomic_bool stop;
	int stopping; /* an eventfd */
	int trouble;  /* an eventfd, or -1; readable once there is something to report */
	bool reported;
	struct watcher *watchers;
	size_t count;
	struct worker mover;

	struct instance *instance;
	unsigned users; /* the threads that are using it */
	pthread_mutex_t lock;
	pthread_cond_t let_go;
};

/* Before the overlays are mounted. */
struct watch watch_prepare(void);

/* Borrows the instance until watch_stop(). */
void watch_start(struct watch *watch, struct instance *instance);

/* Says what went wrong, once in a run. */
void watch_report(struct watch *watch, struct report *report);

/* Returns once the overlays are left alone. A daemon that keeps a thread waiting is killed. */
void watch_stop(struct watch *watch, const struct instance *instance);
void watch_free(struct watch *watch);
