/*
 * The supervisor's threads that work on the projects' overlays during a run. Each overlay has one that follows the
 * host's edits, and for a moment one that prefetches its files. On the kernel engine one more readies directories
 * for a rename. A failure never stops the run.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/sys/report.h"
#include "run/loop.h"
#include "run/watch/catch_up.h"
#include "sandbox/instance.h"

struct watcher;

struct worker {
	pthread_t thread;
	bool running;
};

struct watch {
	int64_t start;
	int64_t threads_due; /* when to start the threads; or 0 */
	int64_t refs_due;    /* the same for ref_bases_record_early() */
	atomic_bool stop;
	int stopping; /* an eventfd */
	int failed;   /* an eventfd, or -1; readable once there is something to report */
	bool reported;
	struct watcher *watchers;
	size_t count;
	struct worker renamer;

	struct instance *instance;
	struct catch_up *catch_up;
	pthread_rwlock_t in_use; /* each thread that is using the instance holds it for reading */
};

/* Before the overlays are mounted. */
struct watch watch_prepare(void);

/* Borrows the instance until watch_stop(). */
void watch_register(struct watch *watch, struct instance *instance, struct catch_up *catch_up, struct loop *loop);

/* Says what went wrong, once in a run. */
void watch_report(struct watch *watch, struct report *report);

/* Returns once the overlays are left alone. A daemon that keeps a thread waiting is killed. */
void watch_stop(struct watch *watch, const struct instance *instance);
void watch_free(struct watch *watch);
