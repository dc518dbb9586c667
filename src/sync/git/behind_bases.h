/*
 * Moves the commit that a sandbox has stayed on to the newest one that it shares with the host's branch, and the
 * bases of its files along. That follows a sync of its commits, the undo of that, and a rebase or a merge inside.
 */
#pragma once

#include "sync/git/behind_layer.h"

/* Returns 1 if it has moved, else 0. It leaves saving the position to the caller. */
int behind_bases_follow(const struct own_checkout *self);
