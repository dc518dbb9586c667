/* Plans what is visible where. */
#pragma once

#include "plan/plan.h"

/* Leaves the steps in order. Fails if a mount would take the place of a project or of /proc. */
int plan_filesystem(struct plan *plan, const struct facts *facts, struct error *err);
