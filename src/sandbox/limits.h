/* Init's part in the limits of a run. */
#pragma once

#include "plan/plan.h"

/* Takes an open cgroup.procs. Init must have one thread and no child. */
int limits_join_cgroup(int members, struct error *err);
/* In the inner user namespace, where the kernel counts a user's processes afresh. Does nothing without a limit. */
int limits_cap_processes(const struct plan *plan, struct error *err);
