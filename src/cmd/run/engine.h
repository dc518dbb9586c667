/* Picks the engine of each overlay in a plan. */
#pragma once

#include "cmd/actions.h"
#include "sandbox/overlay/overlay.h"

/* A sandbox with pending changes keeps the engine that wrote them. The first project's serves --mount-overlay. */
int choose_engines(const struct context *context, struct projects *projects, const struct plan *plan,
		   const char *session, struct overlays *overlays, struct error *err);

/* After that: has the file watchers inside poll, if a project is on the kernel engine and variables are not
 * cleared. */
void engine_plan_polling(const struct policy *policy, const struct overlays *overlays, struct plan *plan);
