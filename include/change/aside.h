/*
 * What a discard takes from a sandbox besides its layer. The journal's file "aside" lists the paths, which are
 * relative to the sandbox's directory and may start with "../" for a session's; the entry of path N waits in
 * "aside.d/N". All can be repeated from any point. Failure is -1 with errno set.
 */
#pragma once

#include "change/journal.h"

/* While a lack of space can still stop the discard. */
int aside_prepare(const struct journal *journal, const struct strv *paths);
int aside_put(const struct journal *journal);
/* Where a later run has made a newer entry that stays, and *left counts it. */
int aside_take_back(const struct journal *journal, size_t *left);

/* Deletes them instead. */
int aside_erase(const struct sandbox *sandbox, const struct strv *paths);
