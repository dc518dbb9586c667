/* The supervisor's side of a plan's helpers: it starts them, shows their warnings, and ends them. */
#pragma once

#include "base/sys/report.h"
#include "plan/plan.h"
#include "run/log.h"
#include "run/loop.h"

struct projects;

struct helper_process {
	struct helper *helper;
	pid_t pid;
	int socket;
	int updates;  /* or -1 */
	int listener; /* of one that is on demand, until it starts; or -1 */
};

struct helpers {
	struct report *report;
	struct run_log *record;
	const struct projects *projects; /* whose histories get the hosts; or NULL */
	const struct strv *granted;      /* the words of all grants, once those have changed; or NULL */
	size_t host_count;
	bool defer_warnings; /* until helpers_flush_warnings() */
	VEC(struct helper_process) all;
	struct strv warnings;
	size_t shown; /* how many of the warnings */
};

/* Prepares and starts each. The process must have one thread. */
int helpers_start(struct helpers *helpers, const struct plan *plan, struct report *report, struct error *err);

/* Passes each the descriptors that init sends for it, and waits until all are ready. */
int helpers_connect(struct helpers *helpers, int init, struct error *err);

void helpers_register(struct helpers *helpers, struct loop *loop);

/*
 * During a run: starts and connects those of a further plan, with source in the place of init. The caller then
 * keeps them by registering again, or ends them, also after a failure.
 */
int helpers_add(struct helpers *helpers, const struct plan *plan, int source, struct error *err);

/* Ends one, and with it its connections. The others' places in the list may change, so register again. */
void helpers_remove(struct helpers *helpers, size_t index);

/* Returns once the update holds. A helper that does not take it is ended. */
int helpers_update(struct helpers *helpers, struct helper_process *process, const struct serializer *update,
		   struct error *err);

/* Logs a warning about the run, once, and shows it unless warnings are deferred. */
PRINTF_LIKE(2, 3) void helpers_warn(struct helpers *helpers, const char *format, ...);
void helpers_flush_warnings(struct helpers *helpers);

/*
 * Waits for the sidecars' sandboxes to end, since those may hold the projects' mounts. Then kills all helpers
 * without waiting, so that they exit while the run's own sandbox does.
 */
void helpers_stop(struct helpers *helpers);

/* Reaps them, and shows the deferred warnings. */
void helpers_finish(struct helpers *helpers);
void helpers_free(struct helpers *helpers);
