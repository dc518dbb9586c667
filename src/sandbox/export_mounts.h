/* In init: passes out what a helper needs in order to build a sandbox beside this one. */
#pragma once

#include "plan/plan.h"
#include "sandbox/mountpoint.h"

/* Comes after the root is built, and before init leaves the user namespace that owns it. */
int export_mounts(const struct plan *plan, const struct mount_table *mounts, int socket, struct error *err);
