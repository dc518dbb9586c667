/* Reads the paths out of a git index (gitformat-index(5)), which a sandbox may have written. */
#pragma once

#include <stdint.h>

#include "base/strv.h"

/* The most that is read of an index, and that its paths may add up to: that of some ten million files. */
enum { INDEX_SIZE_LIMIT = 1 << 30 };

struct index_paths {
	struct buf text;       /* the paths, each with its NUL */
	VEC(uint32_t) offsets; /* of each path in text, in git's order */
	char *shared;          /* if the index is split, the name of the file with its other entries; or NULL */
};

/* hash_size is that of the repository's ids. False if the file is damaged, or has more than limit bytes. */
bool index_paths_read(struct index_paths *paths, int index, size_t limit, size_t hash_size);

/* Whether path has an entry, or has one below it, or lies in a directory that a sparse index leaves out. */
bool index_paths_cover(const struct index_paths *paths, const char *path);
void index_paths_free(struct index_paths *paths);
