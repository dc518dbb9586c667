/*
 * What init does once the sandbox is confined: it starts jobs, reaps orphans, passes on signals and serves renames.
 * An attach process (sandbox/attach.h) runs the same loop for its client.
 */
#pragma once

#include "base/error.h"

/* Returns 0 when the supervisor has closed the socket. moves is for sandbox/overlay/rename_dir.h. */
int jobs_serve(int socket, int moves, struct error *err);
