/*
 * Puts back what a journal's steps replaced on the host, for a rollback or an undo. It can be repeated after a
 * crash. A path that the host has changed since is left alone.
 */
#pragma once

#include "sync/files/journal.h"

/* Call apply_clean_up() first. Afterwards a step's conflict flag means that its path was left alone. */
int undo_host(struct journal *journal, struct error *err);

/* Sets the conflict flags only, as undo_host() would. */
void undo_host_predict(struct journal *journal);
