/* The most that a server gives a sandbox, and what a client may ask for below that. */
#pragma once

#include <jansson.h>

#include "plan/host/cgroup.h"
#include "serve/zygote.h"

struct ceiling {
	struct terms terms;
	struct cgroup_site site; /* a dir of -1 if there is none */
	bool limits_cpu;
};

/* Finds out which of the built-in limits can be enforced, and drops the rest. Must come before any child. */
void ceiling_find(struct ceiling *ceiling, const struct policy *policy);
void ceiling_free(struct ceiling *ceiling);

/* Whether the site will do for these terms. */
bool ceiling_has_cgroups(const struct ceiling *ceiling, const struct terms *terms);

/* Reads the arguments of a new sandbox. More than the ceiling fails with EPERM. variables gets NAME=VALUE. */
int ceiling_narrow(const struct ceiling *ceiling, const json_t *arguments, struct terms *terms,
		   struct strv *variables, struct error *err);

json_t *terms_describe(const struct terms *terms);

/* A count of thousandths as a JSON number of wholes; null for 0. */
json_t *json_thousandths(int64_t count);
