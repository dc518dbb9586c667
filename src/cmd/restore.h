/* Going back to a snapshot, for the actions other than --restore that do. */
#pragma once

#include "cmd/actions.h"

/*
 * For --from. The first fails if a project has no such snapshot; the second needs the project locked
 * and settled.
 */
int restore_check_source(const struct context *context, struct project *project, struct error *err);
int restore_start_from(struct context *context, struct project *project, struct error *err);

/* For --undo. Returns 1 if the latest action was a restore, and 0 if not. */
int restore_undo(struct context *context, struct project *project, struct error *err);
