/* The hosts that an agent needs beyond its profile's own: a custom base URL, and the providers that it has a key
 * for. */
#pragma once

#include "config/policy.h"

/* Adds them to the grants, which must not be settled yet. A URL that cannot be granted leaves a warning. */
void providers_resolve(struct policy *policy);

/* How the agent is logged in on the host: the file or variable, for the caller to free. NULL if it is not. */
char *agent_login(const struct policy *policy, const struct agent *agent);
