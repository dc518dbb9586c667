/*
 * Learns what a sandbox did to a repository. A jailed git lists its refs and packs its new objects; the host's git
 * checks that pack, and from then on can see it beside its own objects. The host's repository is not written to.
 */
#pragma once

#include "sync/git/repository.h"

/* Fills in the heads and tree of each checkout, and adds an update, as yet unjudged, for each ref that differs. */
int git_inspect(struct repository *repository, const struct user *user, struct error *err);

/* Removes what the surveys of processes that have died left in the sandbox. */
void git_inspect_remove_scratch(const struct sandbox *sandbox);
