/* The config format of the shell script that agentwrap replaces: bash that assigns four arrays. */
#pragma once

#include "config/policy.h"

bool is_script_config(const char *text);

/* Has bash evaluate text, on the host and as the user, and applies the arrays. */
int policy_read_script(struct policy *policy, const char *text, const char *name, struct error *err);
