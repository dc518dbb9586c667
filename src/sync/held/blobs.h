/* Loads many small files from a repository with two runs of git. */
#pragma once

#include "sync/git/command.h"
#include "sync/held/versions.h"

struct blob {
	char *id; /* first, for compare_strings() */
	struct buf text;
};

NAMED_VEC(blobs, struct blob);

/* Leaves out whatever is missing, too large, or cannot be read. */
void blobs_load(struct blobs *blobs, const struct git *git, struct strv *ids);

/* side is "MODE ID" or "", as in an index_diff_entry. */
mode_t blob_mode(const char *side);
struct held_version blobs_version(const struct blobs *blobs, const char *side);
void blobs_free(struct blobs *blobs);
