/*
 * Digests both sides of a project's changed files, at any size. A digest is remembered under its file's stat data,
 * if the file cannot change without a change to that.
 */
#pragma once

#include "sync/project.h"

struct known_digest {
	uint64_t stamp[5]; /* the side, the inode, the size, the mtime and the ctime */
	char hex[64];
};

struct digests {
	const struct project *project;
	bool stamps_every_write; /* the layer's file system does */
	int64_t now;
	int64_t last_writer; /* when the run that is going began; else now */

	bool loaded;
	struct buf stored; /* of struct known_digest, sorted */
	VEC(struct known_digest) fresh;
	const struct pending *layer; /* that the cursors are in */
	struct cursor cursors[2];
};

enum change_side { SIDE_OURS, SIDE_HOST };

/* Call it after the project's review. */
struct digests digests_of(const struct project *project);

/* Whether the file keeps its present contents for as long as it keeps the stat data that the review found. */
bool digests_can_trust_stat(const struct digests *digests, const struct change *change, enum change_side side);

/*
 * The digest of a file, or of a link's target. The sandbox's side is what a sync would write. It is empty for other
 * types, and if the entry cannot be read or has changed since the review.
 */
struct digest digests_get(struct digests *digests, const struct pending *layer, const struct change *change,
			  enum change_side side);
/* The same for the sandbox's side, and also empty if the entry would have to be read. */
struct digest digests_peek(struct digests *digests, const struct change *change);

bool digests_entry_is_as_scanned(struct dir_entry entry, const struct stat_data *scanned);

/* Also saves what is worth remembering. */
void digests_free(struct digests *digests);
