/* What --docs adds to a run. */
#pragma once

#include "config/policy.h"

/* Once all sources are read: adds the mounts of the wanted docs, and the sidecar that searches them. */
int docs_resolve(struct policy *policy, const char *state, struct error *err);
