/* One run, from building the sandbox to its last byte of output. */
#pragma once

#include "base/sys/report.h"
#include "run/agent/login_sync.h"
#include "run/helpers.h"
#include "sandbox/overlay/overlay.h"

enum { EXIT_TIMED_OUT = 124, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* Who is owed a SIGINT once all is done: nobody, agentwrap, or the whole group that a Ctrl-C was typed at. */
enum interrupt { INTERRUPT_NONE, INTERRUPT_SELF, INTERRUPT_GROUP };

/* What a run is made of. All is borrowed. */
struct supervision {
	const struct plan *plan;
	struct helpers *helpers;
	struct overlays *overlays; /* NULL for a guest, which builds nothing */
	struct logins *logins;
	struct run_log *record;
	const struct strv *projects; /* their paths on the host; NULL for a guest */
	const char *session;         /* its directory in the state; NULL for a guest */
	int64_t disk_reserve;        /* bytes; 0 for the default */
	int entrance;                /* where guests arrive, or -1; for a guest, its connection to that */
	int64_t timeout;             /* milliseconds, or 0 */
	const int *tether; /* optional: in place of a command, the run lasts as long as this socket's peer */
	bool *aborted;     /* set if --abort or the disk reserve ended it */
};

/*
 * Returns the command's exit code, and sets *interrupt if SIGINT ended it. On return nothing is left running or
 * mounted, unless it was a guest.
 */
int supervise(struct supervision parts, enum interrupt *interrupt, struct report *report, struct error *err);
