/*
 * Starts a layer from another version of some paths than the host's. Each seed is its own base: untouched, it is
 * dropped when the layer settles, and an edit of it merges with what the host has.
 */
#pragma once

#include "sync/files/pending.h"

/*
 * Once the run's start is on record. files are moved in from the same paths below the directory source, and absent
 * are covered. Paths that are hidden, or that the sandbox has changed, are passed over.
 */
int seed_layer(const struct workspace *workspace, int source, const struct strv *files, const struct strv *absent,
	       struct error *err);
/* Adds the paths that were seeded as absent, sorted. */
void seed_list_absent(const struct sandbox *sandbox, struct strv *paths);
