/*
 * Records the base of each path before the upper layer takes it over.
 *
 * The base of a copy is the version that was copied. What replaces or deletes a file stems from the version that
 * the sandbox read last, which the host may have saved over since.
 */
#pragma once

#include "run/fuse_adapter/lookup.h"

/* copy is the finished copy of version. Without keep_content it has a digest, and cannot be merged. */
int bases_record_copy(const char *path, const struct stat *version, struct dir_entry copy, bool keep_content);

/* For an entry that stems from no version that can be named. Any difference from the host is a conflict then. */
int bases_record_unknown(const char *path, const struct stat *version);

/* Before a whiteout takes the place of what was found. */
int bases_record_deletion(const struct lookup *lookup);

/* Before an entry does that is no copy of it; also where nothing was found. */
int bases_record_replacement(const struct lookup *lookup);

/* Before the layer's own file at path, whose inode is copy, is emptied or replaced. */
int bases_record_overwrite(const char *path, ino_t copy);

/* The layer has given the path back to the project. */
int bases_record_void(const char *path);
