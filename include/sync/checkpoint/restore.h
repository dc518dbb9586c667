/*
 * Makes a project's layers what a checkpoint has, at rest or during a run. Either way a copy with the wanted
 * entries is written back (sync/live/live.h), so the next action finishes a restore that was killed.
 */
#pragma once

#include "sync/checkpoint/before_syncs.h"
#include "sync/checkpoint/take.h"

struct restoring {
	struct store store; /* the sandbox's own; open, and with the checkpoint's files */
	struct checkpoint wanted;
	struct strv paths; /* if there are any, only these are restored */
	bool with_ignored;
	bool is_undoable;
	enum later_syncs syncs; /* since the checkpoint */

	/* Results. */
	int64_t displaced;   /* the number of the checkpoint with what was replaced */
	struct strv lacking; /* the paths that were asked for, and that could not be restored */
};

#define RESTORING_INIT     \
	{                  \
		STORE_INIT \
	}

/* The project is open and is no copy. It is locked and normalized, or has live_lock() and its mounts. */
int restoring_apply(struct restoring *job, struct project *project, struct owner *owner, struct error *err);

/* If the latest action was such a restore, returns 1 and readies the job that undoes it. Else 0. */
int restoring_open_undo(struct restoring *job, const struct project *project, struct error *err);

void restoring_free(struct restoring *job);
