/* Plans the command's environment. */
#pragma once

#include "plan/plan.h"

void plan_environment(struct plan *plan, const struct facts *facts);

/* Sets a variable, in place of any of that name. */
void plan_set_variable(struct plan *plan, const char *name, const char *value, const char *origin);
/* The same for a rule that sets one. */
void plan_obey_rule(struct plan *plan, const struct env_rule *rule);
const struct variable *plan_variable(const struct plan *plan, const char *name);
