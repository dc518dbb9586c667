/* Init's part in the limits of a run. Both do nothing for a plan without any. */
#pragma once

#include "plan/plan.h"

/* While init has one thread and no child. */
int limits_join_cgroup(const struct plan *plan, struct error *err);
/* In the inner user namespace, where the kernel counts a user's processes afresh. */
int limits_cap_processes(const struct plan *plan, struct error *err);
