/*
 * Puts other members in the place of a sandbox's own, which become a snapshot. They are made ready in a draft; one
 * rename commits to the swap, and from there whoever next holds the lock finishes it. Failure is -1 with errno set.
 */
#pragma once

#include "state/sandbox.h"

/* Of the labels of those snapshots. */
#define DISPLACED_PREFIX "displaced-"

/* Whether a swap would make a snapshot of what the sandbox has now. */
bool restore_swap_would_displace(const struct sandbox *sandbox);

/* All under the sandbox's lock. Returns the empty directory to put the new members in. */
int restore_swap_prepare(const struct sandbox *sandbox);
/* With undoable, restore_swap_recall() will name what is displaced. */
int restore_swap_commit(const struct sandbox *sandbox, bool undoable);
/* Also drops a draft that was not committed. Returns 1 if there was a swap to finish. */
int restore_swap_finish(const struct sandbox *sandbox);

bool restore_swap_is_unfinished(const struct sandbox *sandbox);

/*
 * The label of what the latest swap displaced, "" if that was nothing, or NULL after a sync. The
 * caller frees it.
 */
char *restore_swap_recall(const struct sandbox *sandbox);
int restore_swap_forget(const struct sandbox *sandbox);
