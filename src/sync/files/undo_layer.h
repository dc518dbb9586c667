/*
 * Moves synced or discarded entries from the layer into the undo store, the journal's upper/, and back for --undo.
 * No file is copied or deleted on the way, and both directions can be repeated after a crash.
 */
#pragma once

#include "sync/files/journal.h"

/* Creates the store and links the baseline beside it, while a full disk can still stop the sync. -1 sets errno. */
int undo_layer_prepare(const struct journal *journal);

/* For a discard: writes the content of each partial step, which is to replace the layer's file. -1 sets errno. */
int undo_layer_stage(const struct journal *journal);

/* Moves the steps' entries out of the layer, which must be normalized. */
int undo_store_save(const struct journal *journal, struct error *err);

/* Moves them back. Where the sandbox has a newer entry, that one stays and *left counts it. */
int undo_store_restore(const struct journal *journal, size_t *left, struct error *err);
