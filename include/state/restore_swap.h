/*
 * Puts other members in the place of a sandbox's own, which become a snapshot. They are made ready in a draft; one
 * rename commits to the swap, and from there whoever next holds the lock finishes it. Failure is -1 with errno set.
 */
#pragma once

#include "state/sandbox.h"

/* Whether a swap would make a snapshot of what the sandbox has now. */
bool restore_swap_would_displace(const struct sandbox *sandbox);

/* All under the sandbox's lock. Returns the empty directory to put the new members in. */
int restore_swap_prepare(const struct sandbox *sandbox);
/* With undoable, snapshots_undo_label() will name what is displaced. */
int restore_swap_commit(const struct sandbox *sandbox, bool undoable);
/* Also drops a draft that was not committed. Returns 1 if there was a swap to finish. */
int restore_swap_finish(const struct sandbox *sandbox);

bool restore_swap_is_unfinished(const struct sandbox *sandbox);
