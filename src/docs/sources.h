/* Every [docs NAME] section that the user has written, whether or not this command line reads its profile. */
#pragma once

#include "config/policy.h"

struct docs_sources {
	VEC(const struct docs_source *) sources; /* the policy's own, or those of the profiles */
	VEC(struct policy) profiles;
};

/* The policy's sections win, and then the first profile. Mistakes in other profiles are only warned of. */
void docs_sources_read(struct docs_sources *all, const struct policy *policy, const char *state,
		       struct report *report);
const struct docs_source *docs_sources_find(const struct docs_sources *all, const char *name);
void docs_sources_free(struct docs_sources *all);

/* All its keys on one line, without the password of a URL. The caller frees it. */
char *docs_source_describe(const struct docs_source *source);
