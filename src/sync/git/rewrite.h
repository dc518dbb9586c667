/* Re-creates commits on the host: signed by its user, or on top of the commit that they were really made from. */
#pragma once

#include "sync/git/repository.h"

/*
 * The objects must be installed. *tip gets the new id of the update's tip. Commits that are already on a branch are
 * left as they are. Dates are kept, so that repeating this makes no new commits.
 */
int rewrite_commits(const struct repository *repository, const struct ref_update *update, bool sign, char **tip,
		    struct error *err);

/* Re-creates one commit with another tree on top of *tip, which then gets its id. */
int rewrite_onto(const struct git *git, const char *id, const char *tree, char **tip, struct error *err);
