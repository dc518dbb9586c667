/* Init's life once the sandbox stands: it starts jobs, reaps orphans, passes on signals and serves renames. */
#pragma once

#include "base/error.h"

/* Returns 0 when the supervisor has closed the socket. */
int jobs_serve(int socket, struct error *err);
