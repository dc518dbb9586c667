/* Finds the user's tools: the entries of profiles/home.list, and the directories of PATH that lie in the home. */
#pragma once

#include "plan/host/facts.h"

/* Adds mounts and links for whatever the policy's mounts do not show. The masks must be known. */
void gather_home(struct facts *facts, struct report *report);

/* Overlays a store of packages or a cache, unless it is missing or must stay out. */
void home_show_store(struct facts *facts, const char *path, struct report *report);
