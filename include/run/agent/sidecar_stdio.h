/*
 * An agent starts its stdio servers itself, and a sidecar lives in another sandbox. So the agent starts agentwrap's
 * own program under the sidecar's name, which joins its streams to the sidecar's socket.
 */
#pragma once

#include "plan/plan.h"

#define SIDECAR_STDIO_DIR "/run/agentwrap/mcp/"

/* The caller frees both. */
char *sidecar_stdio_path(const char *sidecar);
char *sidecar_stdio_socket_path(const char *sidecar);

/* On another root than the host's, the program brings its libraries along. */
int sidecar_stdio_plan(struct plan *plan, const struct sidecar *sidecar, bool on_other_root, struct error *err);

/* The sidecar that the program was started for; or NULL. */
const char *sidecar_stdio_called_for(char **argv);
/* Inside: returns once the sidecar has nothing more to say. The process must then exit. */
int sidecar_stdio_run(const char *sidecar, struct error *err);
