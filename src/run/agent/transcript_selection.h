/*
 * Where projects share a directory of transcripts, the overlay lies over a selection in the store: hard links to
 * this project's files. A start looks only into the directories that have changed since the last.
 */
#pragma once

#include "plan/host/facts.h"

enum transcript_owner { OWNER_UNKNOWN, OWNER_PROJECT, OWNER_OTHER };

/* By the first line that has this JSON key. A field of NULL tells nothing. */
enum transcript_owner transcript_owner(const struct facts *facts, const char *field, int dir, const char *name);

/* The caller frees it. */
char *transcript_selection_path(const char *store, const struct transcript_dir *dir);

/* With nothing mounted. -1 sets errno. */
int transcript_selection_update(const struct facts *facts, const char *store, const struct transcript_dir *dir);
