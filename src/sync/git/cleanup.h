/* Removes git's files from a layer once they hold no work, so that stale copies do not hide the host's. */
#pragma once

#include "sync/project.h"

/* Whether the layers have refs or work trees of their own, which the host may have moved on from. */
bool git_cleanup_is_due(const struct project *project);

/* Call it under the lock and after a review. Normalize the layers afterwards. */
int git_cleanup(struct project *project, struct error *err);
