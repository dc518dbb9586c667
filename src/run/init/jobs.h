/*
 * What init does once the sandbox is confined: it starts jobs, reaps orphans, passes on signals and serves renames.
 * An attach process (run/init/attach.h) runs the same loop for its client.
 */
#pragma once

#include "base/error.h"

/* Returns 0 when the supervisor has closed the socket. renames is that of sandbox/init_config.h. */
int jobs_serve(int socket, int renames, struct error *err);
