/*
 * Updates the baseline after a sync, an undo or a rollback has changed the host. Each call can be repeated after a
 * crash. Failure is -1 with errno set.
 */
#pragma once

#include "sync/files/journal.h"

/* A file of which some hunks were applied has that version as its base from now on. */
int baseline_update_partial_steps(const struct journal *journal);

/* Gives the steps the bases that they had before the sync. */
int baseline_update_for_undo(const struct journal *journal);

/* Records the new ctime of each file that was saved and put back. A base with no digest is known by that alone. */
int baseline_update_restored_files(const struct journal *journal);
