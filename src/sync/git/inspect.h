/*
 * Reads a sandbox's refs, HEADs, index and new objects. A jailed git lists the refs and packs the objects; the
 * host's git checks that pack, and then uses it as an alternate. The host's repository is not written to.
 */
#pragma once

#include "sync/git/repository.h"

/* Fills in the heads and the tree of each checkout, and adds an unchecked update for each ref that differs. */
int git_inspect(struct repository *repository, const struct user *user, struct error *err);

/* Sets repository->scratch, and returns a descriptor of it. */
int git_inspect_make_scratch(struct repository *repository, struct error *err);

/* Removes the scratch directories that dead processes have left in the sandbox. */
void git_inspect_remove_scratch(const struct sandbox *sandbox);
