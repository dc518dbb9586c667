/* Init's part in starting helpers: it makes their sockets inside, and passes them out. */
#pragma once

#include "plan/plan.h"
#include "sandbox/mountpoint.h"

/* Sends one MESSAGE_LISTENER for each thing that a helper takes, in the plan's order. Must keep none of them open.
 */
int listeners_open(const struct plan *plan, const struct mount_table *mounts, int network, int socket,
		   struct error *err);
