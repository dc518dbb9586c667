/* Puts a policy together from all its sources: the config, profiles and the command line, in that order. */
#pragma once

#include "config/policy.h"

/* typed is what words say on their own. state is the state directory. */
int policy_read_all(struct policy *policy, const struct policy *typed, const char *const *words, const char *state,
		    struct error *err);
