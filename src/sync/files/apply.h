/*
 * Changes the host as a journal's steps say, by directory descriptor and through no symlink. All that can run out
 * of space happens first, under temporary names; then each path changes by one rename.
 */
#pragma once

#include "sync/files/journal.h"

/* Makes the new entries beside their places, and saves the ones that they replace. */
int apply_stage(struct journal *journal, struct error *err);

/* Puts them in place. Fails if the host has changed a path since the scan. */
int apply_commit(struct journal *journal, struct error *err);

/* Removes whatever still has a temporary name. */
int apply_clean_up(const struct journal *journal, struct error *err);
