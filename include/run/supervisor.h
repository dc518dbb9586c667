/* One run, from building the sandbox to its last byte of output. */
#pragma once

#include "sandbox/overlay.h"
#include "sys/report.h"

/* Returns the command's exit code. log is a descriptor, or -1. On return nothing is left running or mounted. */
int supervise(const struct plan *plan, struct overlays *overlays, int log, struct report *report,
	      struct error *err);
