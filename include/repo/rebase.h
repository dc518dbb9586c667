/* Gives files a base that only git knows. Under the lock; the layer wants settling afterwards. */
#pragma once

#include "repo/project.h"

/*
 * Once the host has merged imported commits, the versions in those are what both sides have in common. Returns 1 if
 * any were merged, else 0.
 */
int rebase_on_merged(struct project *project, struct error *err);

/*
 * After a run and a review: a file that the host edited meanwhile gets the version that the index had, if the index
 * vouches for the very file that the run started with. Returns 1 if any did, else 0.
 */
int rebase_on_index(struct project *project, struct error *err);
