/* The most that a server gives a sandbox, and what a client may ask for below that. */
#pragma once

#include <jansson.h>

#include "plan/host/cgroup.h"
#include "serve/zygote.h"

struct max_policy {
	struct served_settings settings;
	struct cgroup_site site; /* a dir of -1 if there is none */
	bool limits_cpu;
};

/* Finds out which of the built-in limits can be enforced, and drops the rest. Must come before any child. */
void max_policy_find(struct max_policy *max_policy, const struct policy *policy);
void max_policy_free(struct max_policy *max_policy);

/* Whether its cgroup has the controllers for these settings. */
bool max_policy_has_cgroups(const struct max_policy *max_policy, const struct served_settings *settings);

/* Reads the arguments of a new sandbox. More than the maximum fails with EPERM. variables gets NAME=VALUE. */
int max_policy_narrow(const struct max_policy *max_policy, const json_t *arguments,
		      struct served_settings *settings, struct strv *variables, struct error *err);

json_t *served_settings_describe(const struct served_settings *settings);

/* A count of thousandths as a JSON number of wholes; null for 0. */
json_t *json_thousandths(int64_t count);
