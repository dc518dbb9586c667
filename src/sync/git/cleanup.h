/* Keeps git's bookkeeping in a layer from going stale over the host's. */
#pragma once

#include "sync/project.h"

/* Whether the layers have refs or work trees of their own, which the host may have moved on from. */
bool git_cleanup_is_due(const struct project *project);

/* Under the lock, after a review: drops the state that says nothing new. The layers want settling afterwards. */
int git_cleanup(struct project *project, struct error *err);
