/* Closes the ways to host processes that mounts and namespaces leave open, as far as the kernel can. */
#pragma once

#include "plan/plan.h"

/*
 * Inside the new root, after no_new_privs. Refuses signals to the host and its abstract sockets (ABI 6), and its
 * path sockets unless they were mounted by name or lie in a read-write mount (ABI 9).
 */
int landlock_confine(const struct plan *plan, struct error *err);
