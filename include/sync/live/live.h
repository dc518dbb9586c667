/*
 * Lets an action work while a run has the layers mounted. The action gets a copy of the sandbox, made from a
 * checkpoint, and treats that as one at rest. What it has done to the copy is then written back
 * (sync/live/write_back.h). The copy lies in the sandbox's directory "live", where the next action finds it after a
 * crash; an flock on that directory admits one such action at a time.
 */
#pragma once

#include "sync/checkpoint/take.h"

/* In the sandbox's directory: the checkpoint that the copy of an action under way was made from. */
#define LIVE_CHECKPOINT LIVE "/copy/checkpoint"

/* Waits until no other action is working on the running sandbox, and keeps the others out from then on. */
int live_lock(struct project *project, struct report *report, struct error *err);

/* Under the sandbox's own lock: waits for an action that began while it ran. */
void live_wait(const struct project *project, struct report *report);

/*
 * The project is open and has that lock, and each layer its mount. Puts a copy in the place of its sandbox, which
 * has yet to go through lifecycle_normalize(). With saved, the copy is of that checkpoint if there is one.
 */
int live_begin(struct project *project, struct ignored_choice choice, const char *saved, struct error *err);

/* The same for a restore: the copy has the wanted layers, and present is a checkpoint of the sandbox's own. */
int live_begin_with(struct project *project, const struct store *store, const struct checkpoint *present,
		    const struct checkpoint *wanted, struct error *err);

/* Whether writing back has left something to do. */
enum repeat {
	REPEAT_NEVER,
	REPEAT_A_FEW_TIMES, /* the overlay may have lagged behind the host */
	REPEAT_UNTIL_DONE,  /* a file was open for writing, or locked */
};

/* Writes back, and leaves the project as live_begin() found it. Returns an enum repeat, or -1. */
int live_end(struct project *project, struct error *err);

/* In place of that, if the action has changed nothing but the copy: writes nothing back. */
int live_abandon(struct project *project, struct error *err);

/* Whether an action that began during a run has yet to be written back. */
bool live_is_unfinished(const struct sandbox *sandbox);
/* Under either lock, and the host's: finishes it or rolls it back. */
int live_recover(struct project *project, struct error *err);

/*
 * For a review, which needs no lock: puts a copy in the place of the open project's sandbox, which lasts as long as
 * the project. On failure the project is as it was.
 */
int live_open_to_read(struct project *project, struct ignored_choice choice, struct error *err);

/* The same with a copy of the checkpoint that a label such as @3 names. */
int live_open_checkpoint(struct project *project, const char *label, struct error *err);

/* Keeps the checkpoint of such a review under the review's id, until the next sync or the end of the run. */
void live_save_review(const struct project *project, const char *id);

/* After a run: deletes what only its live actions needed. */
void live_clean_up(const struct sandbox *sandbox);
