/* The user's config file, in either format. */
#pragma once

#include "policy/policy.h"

/* Applies the file at path, or the template if there is none. */
int policy_read_config(struct policy *policy, const char *path, struct error *err);
