/* One run, from building the sandbox to its last byte of output. */
#pragma once

#include "change/census.h"
#include "run/helpers.h"
#include "sandbox/overlay.h"
#include "sys/report.h"

/* Who is owed a SIGINT once all is done: nobody, agentwrap, or the whole group that a Ctrl-C was typed at. */
enum interrupt { INTERRUPT_NONE, INTERRUPT_SELF, INTERRUPT_GROUP };

/*
 * Returns the command's exit code, and sets *interrupt if SIGINT ended it. log is a descriptor, or -1. The censuses
 * are filled while the command runs. On return nothing is left running or mounted.
 */
int supervise(const struct plan *plan, struct helpers *helpers, struct overlays *overlays,
	      struct censuses *censuses, int log, enum interrupt *interrupt, struct report *report,
	      struct error *err);
