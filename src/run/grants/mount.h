/* --grant --mount-ro: plans a mount as a start would have, and adds that part of the plan to the running sandbox.
 */
#pragma once

#include "run/supervisor.h"

/* all has every mount that was granted since the start, the wanted ones included. For a fork, which then exits. */
int mounts_grant(const struct supervision *run, pid_t init, const struct mount_rules *all,
		 const struct mount_rules *wanted, struct error *err);
