/*
 * Grants. Each reads its part of the policy, probes the host, and only adds to a plan: steps, variables, helpers
 * and services. They come first, so what the user mounts or sets by hand wins. A dry run calls them too, so they
 * change nothing on the host.
 */
#pragma once

#include "plan/plan.h"

struct granting {
	struct plan *plan;
	struct facts *facts; /* of which a grant may add to the secrets */
	const struct grants *grants;
	struct report *report;
};

/* Does nothing unless the policy asks for it. */
typedef int grant(struct granting *granting, struct error *err);

int grants_apply(struct plan *plan, struct facts *facts, struct report *report, struct error *err);

/*
 * Plans a host path at dest as STEP_RO, STEP_RW or STEP_DEVICE. Returns its type, or 0 if it does not exist. Fails
 * on a link that a sandbox could have planted.
 */
int grant_show(struct granting *granting, enum step_kind kind, const char *source, const char *dest,
	       struct origin origin, struct error *err);

/* Where the host's PATH has a program, for the caller to free. One that a sandbox could have written does not
 * count. */
char *grant_find_program(const struct granting *granting, const char *name, const char *package, struct error *err);
