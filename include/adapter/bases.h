/*
 * Records the base of each path before the upper layer takes it over.
 *
 * The base of a copy is the version that was copied. What replaces or deletes a file without a copy stems from the
 * version that the sandbox read last, which the host may have saved over since. So reads are remembered too.
 */
#pragma once

#include "adapter/lookup.h"

/* The project's file at path has been opened for reading, as file. */
void bases_note_read(const char *path, int file, const struct stat *status);

/* It has been closed. If the host wrote to it in between, there is no telling what was read. */
void bases_note_close(const char *path, const struct stat *status);

/* Whether the sandbox has read an earlier version of the file than this, and none since. */
bool bases_read_earlier(const char *path, const struct stat *status);

/* copy is the finished copy of version. Without keep_content it has a digest, and cannot be merged. */
int bases_record_copy(const char *path, const struct stat *version, struct entry copy, bool keep_content);

/* For an entry that stems from no version that can be named. Any difference from the host is a conflict then. */
int bases_record_unknown(const char *path, const struct stat *version);

/* Before a whiteout takes the place of what was found. */
int bases_record_deletion(const struct found *found);

/* Before an entry does that is no copy of it; also where nothing was found. */
int bases_record_replacement(const struct found *found);
