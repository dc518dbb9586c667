/*
 * What a discard takes from a sandbox besides its layer. The journal's file "reset" lists the paths, which are
 * relative to the sandbox's directory and may start with "../" for a session's; the entry of path N waits in
 * "reset.d/N". All can be repeated from any point. Failure is -1 with errno set.
 */
#pragma once

#include "sync/files/journal.h"

/* While a lack of space can still stop the discard. */
int reset_entries_prepare(const struct journal *journal, const struct strv *paths);
/* Fails with EBADMSG if the list is not the one that was written. */
int reset_entries_check(const struct journal *journal);
int reset_entries_save(const struct journal *journal);
/* Where a later run has made a newer entry that stays, and *left counts it. */
int reset_entries_restore(const struct journal *journal, size_t *left);

/* Deletes them instead. */
int reset_entries_erase(const struct sandbox *sandbox, const struct strv *paths);
