/*
 * Writes a journal's steps to the host, by directory descriptor and through no symlink. Everything that can run out
 * of space happens first, under temporary names; then each path changes by one rename.
 */
#pragma once

#include "sync/files/journal.h"

/*
 * Whether each file has to be flushed as it is written. A small sync does that, so as not to wait for whatever else
 * is dirty; for a large one, a single flush of each file system is far cheaper.
 */
bool apply_flushes_each_file(const struct journal *journal);

/* Before the host is changed: flushes the new contents, and the entries that were saved. */
int apply_flush_staged(const struct journal *journal, struct error *err);

/* After the host has been changed or reverted: flushes its directories. */
int apply_flush_host(const struct journal *journal, struct error *err);

/* Creates the new entries under temporary names, and saves the entries that they will replace. */
int apply_stage(struct journal *journal, struct error *err);

/* Renames them into place. Fails if the host has changed a path since the scan. */
int apply_commit(struct journal *journal, struct error *err);

/* Removes whatever still has a temporary name. */
int apply_clean_up(const struct journal *journal, struct error *err);
