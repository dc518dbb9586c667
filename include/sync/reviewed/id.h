/* The id of a review: a hash of all that a sync would bring, and of the host's files that it would replace. */
#pragma once

#include "sync/project.h"

/*
 * Fills ids, which has a place for each of the reviewed projects, and returns the id of all together. For a single
 * project that is its own. With whole they also cover what the user's patterns leave out.
 */
struct digest review_ids(const struct projects *projects, bool whole, struct digest *ids);

/* Whether id is that of the changes that are shown, or of all that are pending. */
bool review_id_matches(const struct projects *projects, const char *id);
