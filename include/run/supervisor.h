/* One run, from building the sandbox to its last byte of output. */
#pragma once

#include "change/census.h"
#include "sandbox/overlay.h"
#include "sys/report.h"

/*
 * Returns the command's exit code. log is a descriptor, or -1. The censuses are filled while the command runs. On
 * return nothing is left running or mounted.
 */
int supervise(const struct plan *plan, struct overlays *overlays, struct censuses *censuses, int log,
	      struct report *report, struct error *err);
