/* Plans where a command's writes beside the projects are kept. */
#pragma once

#include "plan/plan.h"

/* Takes a plan with one step for each place, and leaves its steps out of order. */
void plan_kept(struct plan *plan, const struct facts *facts);
