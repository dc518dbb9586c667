/* Keeps git's bookkeeping in a layer from going stale over the host's. */
#pragma once

#include "repo/project.h"

/* Under the lock, after a review: drops the state that says nothing new. The layers want settling afterwards. */
int tidy_repositories(struct project *project, struct error *err);
