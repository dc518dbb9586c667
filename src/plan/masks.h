/* Plans how secrets stay hidden inside the mounts that would show them. */
#pragma once

#include "plan/plan.h"

/* Takes a plan with one step for each place, and leaves its steps out of order. */
void plan_masks(struct plan *plan, const struct facts *facts);
