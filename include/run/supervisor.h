/* One run, from building the sandbox to its last byte of output. */
#pragma once

#include "base/sys/report.h"
#include "run/agent/login_sync.h"
#include "run/helpers.h"
#include "sandbox/overlay/overlay.h"
#include "sync/project.h"

enum { EXIT_TIMED_OUT = 124, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* Who is owed a SIGINT once all is done: nobody, agentwrap, or the whole group that a Ctrl-C was typed at. */
enum interrupt { INTERRUPT_NONE, INTERRUPT_SELF, INTERRUPT_GROUP };

/* How a command ended, besides its exit code. */
struct run_outcome {
	bool aborted; /* by --abort, or to keep the disk reserve */
	enum interrupt interrupt;
};

/* What a run is made of. All is borrowed. */
struct supervision {
	struct instance *early; /* which the supervisor takes over; see instance_start_early() */
	const struct plan *plan;
	const struct facts *facts; /* that it was made from */
	struct helpers *helpers;
	struct overlays *overlays;
	struct logins *logins;
	struct run_log *log;
	const struct strv *projects; /* their paths on the host */
	struct projects *sandboxes;  /* theirs, which are locked and open */
	const struct state *state;
	struct owner *owner;
	const char *session;  /* its directory in the state */
	int64_t disk_reserve; /* bytes; 0 for the default */
	int64_t timeout;      /* milliseconds, or 0 */
	int control_socket;   /* listening, or -1 */
	int server; /* -1; or a socket that gets READY, and until whose closing the run lasts, with no command */
};

/* Returns the command's exit code. On return nothing is left running or mounted. */
int supervise(const struct supervision *run, struct run_outcome *outcome, struct report *report, struct error *err);
