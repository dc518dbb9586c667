/* Every [docs NAME] section that the user has written, whether or not this command line reads its profile. */
#pragma once

#include "config/policy.h"

struct catalog {
	VEC(const struct docs_source *) sources; /* the policy's own, or those of the profiles */
	VEC(struct policy) profiles;
};

/* The policy's sections win, and then the first profile. Mistakes in other profiles are only warned of. */
void catalog_read(struct catalog *catalog, const struct policy *policy, const char *state, struct report *report);
const struct docs_source *catalog_find(const struct catalog *catalog, const char *name);
void catalog_free(struct catalog *catalog);

/* All its keys on one line, without the password of a URL. The caller frees it. */
char *source_describe(const struct docs_source *source);
