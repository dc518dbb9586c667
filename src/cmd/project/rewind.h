/* Restores by way of a checkpoint: one that a label such as @3 names, or one that is taken of a snapshot. */
#pragma once

#include "cmd/actions.h"
#include "sync/checkpoint/restore.h"

/*
 * Loads the policy's checkpoint and returns its number. It is the sandbox's own unless the policy names another;
 * for --from, a sandbox that has none takes the default one's. Unless this only checks, the job is then ready.
 */
int64_t rewind_open_checkpoint(struct restoring *job, const struct context *context, const struct project *project,
			       bool only_check, struct error *err);

/* The same for a snapshot of source, whose snapshots are locked. A label of "" stands for no changes. */
int rewind_open_snapshot(struct restoring *job, struct context *context, const struct project *project,
			 const struct sandbox *source, const char *label, struct error *err);

/* Carries the job out, unless this is a dry run. */
int rewind_apply(struct restoring *job, struct context *context, struct project *project, struct error *err);
