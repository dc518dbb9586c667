/* What every helper program shares: main(), and the settings that the supervisor sends. */
#pragma once

#include "grants/helper_settings.h"
#include "sandbox/helper_ipc.h"

/* Each program defines it. It returns only on failure, and the process then exits at once. */
void helper_run(struct error *err);

/* Unpacks them into data. fd is optional, and gets the descriptor that came with them, or -1. */
int helper_settings_receive(serialize_fields *fields, void *data, int *fd, struct error *err);
