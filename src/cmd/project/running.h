/* Opens the projects of an action whose sandboxes are running; see sync/live/live.h. */
#pragma once

#include "cmd/actions.h"

/* Takes the sandbox's lock, or if it runs and the action can work then, the lock for that and the run's mounts. */
int running_lock(struct context *context, struct project *project, struct error *err);

/* For a project that has been locked so, and is open. */
int running_open_copy(struct context *context, struct project *project, struct error *err);

/* For a review of an open project: puts a copy in the place of its sandbox, if that runs and there is room. */
void running_open_review(const struct context *context, struct project *project);
