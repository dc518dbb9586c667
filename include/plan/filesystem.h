/* Plans what is visible where. */
#pragma once

#include "plan/plan.h"

/* Leaves the steps in order. Fails if a mount would take the place of a project or of /proc. */
int plan_filesystem(struct plan *plan, const struct facts *facts, struct error *err);

/* What a path means once the links that are repeated inside have been followed above it. The caller frees it. */
char *plan_place_of(const struct facts *facts, const char *dest);
