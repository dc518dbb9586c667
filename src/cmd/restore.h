/* --restore, and what --from and --undo share with it. */
#pragma once

#include "cmd/project/targets.h"

/* For --from. The first fails if there is no such snapshot; the second needs the project locked and normalized. */
int restore_check_source(const struct context *context, struct project *project, struct error *err);
int restore_start_from(struct context *context, struct project *project, struct error *err);
/* For --from with a box that does not exist yet. */
__attribute__((nonnull)) int restore_create_box(const struct context *context, const struct box *box,
						struct error *err);

/* For --undo. Returns 1 if the latest action was a restore, and 0 if not. */
int restore_undo(struct context *context, struct project *project, struct error *err);
/* The same for the box that is the one target. Returns the exit code. */
int restore_undo_box(struct context *context, struct targets *targets, struct error *err);
