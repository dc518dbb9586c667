/*
 * Passes out what the helpers take from inside the sandbox (plan/helper.h), one MESSAGE_LISTENER for each
 * descriptor, in the plan's order. Init keeps none of them open.
 */
#pragma once

#include "plan/plan.h"
#include "sandbox/mountpoint.h"

/* For a helper that builds a sandbox beside this one. Init must still be in the user namespace that owns them. */
int helper_fds_send_mounts(const struct plan *plan, const struct mount_table *mounts, int socket,
			   struct error *err);

/*
 * The network namespace, and sockets that listen inside. Prevents the need for any socket of the host's network in
 * the sandbox, where a command could connect it anew.
 */
int helper_fds_send_network(const struct plan *plan, const struct mount_table *mounts, int network, int socket,
			    struct error *err);
