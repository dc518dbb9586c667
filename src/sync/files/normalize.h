/*
 * Normalizes a layer after a run or a sync: records the base of each newly touched path, and drops every entry that
 * is not a change, so that no stale copy hides the project's file. The caller holds the lock. If this is
 * interrupted at any point, what the sandbox wrote still reads the same.
 */
#pragma once

#include "sync/files/pending.h"

/* moved has the paths that a sync or an undo has just taken from the layer or put there; or it is NULL. */
int normalize_layer(const struct workspace *workspace, const struct changes *moved, struct error *err);
