/* Reads the policy of an action, with the config's [project] sections for the projects that it is about. */
#pragma once

#include "cmd/actions.h"

/* Fills an empty policy. typed is what words say on their own. */
int policy_load(struct policy *policy, const struct policy *typed, const char *const *words,
		const struct user *user, struct error *err);
