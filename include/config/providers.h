/* The hosts that an agent needs beyond its profile's: a custom base URL, and each provider whose key is set. */
#pragma once

#include "config/policy.h"

/* Adds them to the grants, before grants_resolve(). A URL that cannot be granted leaves a warning. */
void providers_resolve(struct policy *policy);

/* How the agent is logged in on the host: the file or variable, for the caller to free. NULL if it is not. */
char *agent_login(const struct policy *policy, const struct agent *agent);
