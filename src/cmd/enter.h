/* --enter: a shell or a command beside the one that a sandbox is running. */
#pragma once

#include "cmd/actions.h"

/* Returns a connection to the run. If the sandbox is idle, that is -1 with err left empty. */
int enter_connect(const struct sandbox *sandbox, struct report *report, struct error *err);
/* Returns the exit code. */
int enter_run(struct context *context, const struct sandbox *sandbox, int connection, struct error *err);
