/* A registry's profile is there so that packages can be fetched, so it covers the registries that the user uses. */
#pragma once

#include "plan/host/facts.h"

/* The policy's grants with those added. It owns its lists of domains and host ports, and borrows the rest. */
struct extended_grants {
	struct grants grants;
};

void grants_add_registries(struct extended_grants *extended, const struct facts *facts);
void extended_grants_free(struct extended_grants *extended);
