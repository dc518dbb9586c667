/*
 * Keeps the baseline true to what a journal's steps did to the host. Each call can be repeated. Failure is -1 with
 * errno set.
 */
#pragma once

#include "sync/files/journal.h"

/* A file of which some hunks were applied has that version as its base from now on. */
int baseline_update_partial_steps(const struct journal *journal);

/* Gives the steps the bases that they had before the sync. */
int baseline_update_for_undo(const struct journal *journal);

/* Saving a file and putting it back moves its ctime, which is all that vouches for a base without a digest. */
int baseline_update_restored_files(const struct journal *journal);
