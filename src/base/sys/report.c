#include "base/sys/report.h"

#include <stdio.h>
#include <unistd.h>

#include "base/escape.h"

static void clear_progress(struct report *report)
{
	if (report->progress_shown)
		fputs("\r\033[K", stderr);
	report->progress_shown = false;
}

PRINTF_LIKE(3, 0) static void say(struct report *report, enum verbosity least, const char *format, va_list args)
{
	if (report->verbosity < least)
		return;
	AUTO_FREE char *text = xvasprintf(format, args);
	AUTO_FREE char *safe = escape_text(text);
	clear_progress(report);
	fprintf(stderr, "agentwrap: %s\n", safe);
}

#define DEFINE_LEVEL(name, least)                                 \
	void name(struct report *report, const char *format, ...) \
	{                                                         \
		va_list args;                                     \
		va_start(args, format);                           \
		say(report, least, format, args);                 \
		va_end(args);                                     \
	}

DEFINE_LEVEL(report_warning, VERBOSITY_QUIET)
DEFINE_LEVEL(report_note, VERBOSITY_NORMAL)
DEFINE_LEVEL(report_detail, VERBOSITY_VERBOSE)

void report_error(struct report *report, struct error *err)
{
	error_advise_default(err);
	report_warning(report, "%s", err->text);
}

void progress_begin(struct report *report, const char *task)
{
	report->task = report->verbosity > VERBOSITY_QUIET && isatty(STDERR_FILENO) ? task : NULL;
	report->done = 0;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &report->next_update);
	report->next_update.tv_sec++;
}

void progress_step(struct report *report)
{
	enum { SECOND = 1000000000, INTERVAL = SECOND / 8 };
	struct timespec now;
	struct timespec *due = &report->next_update;
	report->done++;
	if (!report->task || clock_gettime(CLOCK_MONOTONIC_COARSE, &now) < 0)
		return;
	if (now.tv_sec < due->tv_sec || (now.tv_sec == due->tv_sec && now.tv_nsec < due->tv_nsec))
		return;

	fprintf(stderr, "\ragentwrap: %s: %zu\033[K", report->task, report->done);
	report->progress_shown = true;
	*due = (struct timespec){ now.tv_sec + (now.tv_nsec + INTERVAL) / SECOND,
				  (now.tv_nsec + INTERVAL) % SECOND };
}

void progress_end(struct report *report)
{
	clear_progress(report);
	report->task = NULL;
}
