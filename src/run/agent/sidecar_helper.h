/*
 * The helper that runs one sidecar: it builds its sandbox, waits until it answers, and ends it with the run. An
 * HTTP server is started once. A stdio server can serve only one client, so each connection to its socket gets its
 * own.
 */
#pragma once

#include "plan/plan.h"

/* Takes what is in inside, the plan of the sidecar's sandbox. The log goes to the session, if that is not NULL. */
void sidecar_helper_plan(struct plan *plan, const struct sidecar *sidecar, struct plan *inside,
			 const char *session);
