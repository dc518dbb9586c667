/*
 * Follows the host's edits to the reviewed layers during a run. Each layer has a thread that keeps its overlay
 * fresh, and for a moment others that take its census and warm it. A failure never stops the run.
 */
#pragma once

#include "change/census.h"
#include "sandbox/instance.h"
#include "sys/report.h"

/* How many milliseconds a command runs before it is watched. Most that are short then pay nothing. */
enum { WATCH_DELAY = 20 };

struct watcher;

struct watch {
	int64_t start;
	atomic_bool stop;
	int stopping; /* an eventfd */
	int trouble;  /* an eventfd, or -1; readable once there is something to report */
	bool reported;
	struct watcher *watchers;
	size_t count;
};

/* Before the overlays are mounted. */
struct watch watch_prepare(void);

/* Borrows the instance's overlays until watch_stop(), and the censuses until watch_free(). */
void watch_start(struct watch *watch, const struct instance *instance, struct censuses *censuses);

/* Says what went wrong, once in a run. */
void watch_report(struct watch *watch, struct report *report);

/* Returns once the overlays are left alone. */
void watch_stop(struct watch *watch);

/* Closes the censuses. */
void watch_free(struct watch *watch);
