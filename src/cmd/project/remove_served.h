/* The end of a sandbox that a server made: it is removed, unless it has changes to a project. */
#pragma once

#include "cmd/actions.h"

/* Returns 1 if it is gone, or would be; and 0 if it stays, as an ordinary sandbox. */
int remove_served(struct context *context, struct project *project, struct error *err);
