/*
 * Init's life once the sandbox stands: it starts jobs, reaps orphans, passes on signals and serves renames. A child
 * of init does the same for each guest.
 */
#pragma once

#include "plan/plan.h"

/* Returns 0 when the supervisor has closed the socket. moves is for sandbox/overlay/rename_dir.h. */
int jobs_serve(int socket, int moves, const struct plan *plan, struct error *err);
