/*
 * Saves for --undo what a reset removes from a sandbox besides its layer. The journal's file "reset" lists the
 * paths, which are relative to the sandbox's directory and may start with "../" for a session's; the entry of path
 * N is kept in "reset.d/N". Each call can be repeated after a crash. Failure is -1 with errno set.
 */
#pragma once

#include "sync/files/journal.h"

/* Writes the list. Call it first, while a full disk can still stop the discard without harm. */
int reset_entries_prepare(const struct journal *journal, const struct strv *paths);
/* Fails with EBADMSG if the list is not the one that was written. */
int reset_entries_check(const struct journal *journal);
bool reset_entries_exist(const struct journal *journal);

int reset_entries_save(const struct journal *journal);
/* Moves the entries back. Where a later run has made a newer entry, that one stays and *left counts it. */
int reset_entries_restore(const struct journal *journal, size_t *left);

/* Deletes the entries without saving them. */
int reset_entries_erase(const struct sandbox *sandbox, const struct strv *paths);
