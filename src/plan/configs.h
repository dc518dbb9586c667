/* Puts the copies of the user's settings where the tools look for them, so that they can be changed and replaced.
 */
#pragma once

#include "plan/plan.h"

/* Comes after the masks, and takes the place of those that cover an original. */
void plan_configs(struct plan *plan, const struct facts *facts);
