/*
 * Moves entries between a layer and a journal's upper/, its shelf. No file is copied or deleted on the way, and
 * both directions can be repeated from any point.
 */
#pragma once

#include "sync/files/journal.h"

/* Makes the shelf, with the baseline beside it, while a lack of space can still stop the sync. -1 sets errno. */
int undo_store_prepare(const struct journal *journal);

/* Takes the steps' entries out of the layer, which must be settled. */
int undo_store_save(const struct journal *journal, struct error *err);

/* Brings them back. Where the sandbox has a newer entry that stays, and *left counts it. */
int undo_store_restore(const struct journal *journal, size_t *left, struct error *err);
