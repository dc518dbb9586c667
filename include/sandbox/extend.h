/*
 * Adds to a sandbox that is running. Init has given up the power for that, so a fork of the supervisor does it, in
 * the sandbox's namespaces. Both functions leave the caller there for good.
 */
#pragma once

#include "plan/plan.h"

/* Sends what the plan's helpers take from a network over socket, as init does at a start. */
int extend_network(pid_t init, const struct plan *plan, int socket, struct error *err);

/*
 * Mounts what additions has at and below each of places, none of which holds another. running is the sandbox's own
 * plan. Each appears at once with all its masks, and none does unless all have a mount point.
 */
int extend_mounts(pid_t init, const struct plan *running, const struct plan *additions, const struct strv *places,
		  struct error *err);
