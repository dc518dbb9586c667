/* The supervisor's side of a plan's helpers: starting them, hearing them and ending them. */
#pragma once

#include <poll.h>

#include "base/sys/report.h"
#include "plan/plan.h"
#include "run/log.h"

struct live_helper {
	const struct helper *helper;
	pid_t pid;
	int link;
};

struct helpers {
	struct report *report;
	struct run_log *record;
	bool patient; /* lines wait until they are asked for */
	VEC(struct live_helper) all;
	struct strv said;
	size_t shown; /* of those */
};

/* Prepares and starts each. The process must have one thread. */
int helpers_start(struct helpers *helpers, const struct plan *plan, struct report *report, struct error *err);

/* Passes on their listeners from init, and waits until all are ready. */
int helpers_connect(struct helpers *helpers, int init, struct error *err);

/* watched has room for one entry for each helper. */
void helpers_watch(const struct helpers *helpers, struct pollfd *watched);
void helpers_hear(struct helpers *helpers, const struct pollfd *watched);

/* Logs a line about the run, once, and shows it: now, or at its end. */
PRINTF_LIKE(2, 3) void helpers_say(struct helpers *helpers, const char *format, ...);

/* Shows the lines that wait. */
void helpers_show(struct helpers *helpers);

/*
 * Waits for the sandboxes that they built to end, since those may hold the projects' mounts. Then kills them all,
 * so that they go while the run's own sandbox does.
 */
void helpers_dismiss(struct helpers *helpers);

/* Ends them, and shows the lines that waited. */
void helpers_finish(struct helpers *helpers);
void helpers_free(struct helpers *helpers);
