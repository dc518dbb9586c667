/*
 * Changes the host as a journal's steps say, by directory descriptor and through no symlink. All that can run out
 * of space happens first, under temporary names; then each path changes by one rename.
 */
#pragma once

#include "sync/files/journal.h"

/* Whether each file has to be made durable as it is written. */
bool apply_flushes_each_file(const struct journal *journal);

/* Before the host changes: the new contents, and the entries that were saved. */
int apply_flush_staged(const struct journal *journal, struct error *err);

/* After it has changed, in either direction. */
int apply_flush_host(const struct journal *journal, struct error *err);

/* Makes the new entries beside their places, and saves the ones that they replace. */
int apply_stage(struct journal *journal, struct error *err);

/* Puts them in place. Fails if the host has changed a path since the scan. */
int apply_commit(struct journal *journal, struct error *err);

/* Removes whatever still has a temporary name. */
int apply_clean_up(const struct journal *journal, struct error *err);
