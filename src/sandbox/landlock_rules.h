/* Closes the ways to host processes that mounts and namespaces leave open, as far as the kernel can. */
#pragma once

#include "plan/plan.h"
#include "sandbox/mountpoint.h"

/*
 * Once the root is built and the listeners are open. The rules refuse signals to the host and its abstract sockets
 * (ABI 6), and its path sockets unless they were mounted by name or lie in a read-write mount (ABI 9). On an older
 * kernel *ruleset stays -1.
 */
int landlock_rules_make(const struct plan *plan, const struct mount_table *mounts, int *ruleset, struct error *err);
int landlock_rules_enforce(int ruleset, struct error *err);
