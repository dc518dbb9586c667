/* Copies a project's pending changes to a snapshot, and back. */
#pragma once

#include "sync/project.h"

/*
 * Fills the directory draft. The project is open, and either locked and settled, or running since start. Returns 0
 * if files were still changing when the copy was given up on, and 1 if it shows one moment.
 */
int snapshot_take(const struct project *project, const struct timespec *start, int draft, struct error *err);

/*
 * The project is locked, open and settled, and so it is afterwards. What was pending becomes a snapshot. A snapshot
 * of -1 stands for no changes.
 */
int snapshot_restore(struct project *project, int snapshot, bool undoable, struct owner *owner, struct error *err);
