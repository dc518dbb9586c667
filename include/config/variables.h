/* What a policy makes of one environment variable. */
#pragma once

#include "config/policy.h"

/* Whether the host's variable of that name goes inside. */
bool policy_inherits(const struct policy *policy, const char *name);

/* Setting comes last within one source, but a higher source can still unset. */
bool policy_overrules(const struct policy *policy, const struct env_rule *set, const char *name);

/* What it will hold inside, unless a grant sets it; NULL if that is nothing. */
const char *policy_value(const struct policy *policy, const char *name);
