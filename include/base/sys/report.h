/* agentwrap's own lines on stderr. All of them are escaped, so they may quote what a sandbox wrote. */
#pragma once

#include <stdbool.h>
#include <time.h>

#include "base/error.h"

enum verbosity { VERBOSITY_SILENT = -2, VERBOSITY_QUIET, VERBOSITY_NORMAL, VERBOSITY_VERBOSE };

struct report {
	enum verbosity verbosity;

	/* The work in progress. */
	const char *task;
	size_t done;
	struct timespec next_update;
	bool progress_shown;
};

/* Always shown; hidden by --quiet; shown only with --verbose. */
PRINTF_LIKE(2, 3) void report_warning(struct report *report, const char *format, ...);
PRINTF_LIKE(2, 3) void report_note(struct report *report, const char *format, ...);
PRINTF_LIKE(2, 3) void report_detail(struct report *report, const char *format, ...);
void report_error(struct report *report, struct error *err);

/* A task that lasts over a second shows a running count on a terminal. */
void progress_begin(struct report *report, const char *task);
void progress_step(struct report *report);
void progress_end(struct report *report);
