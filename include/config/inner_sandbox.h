/* Whether an agent would start a sandbox of its own, by its settings on the host. */
#pragma once

#include "config/policy.h"

bool inner_sandbox_is_on(const struct policy *policy, const struct agent *agent);
