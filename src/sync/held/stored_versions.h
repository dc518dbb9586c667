/* Holds the small files of a repository whose contents decide whether a commit or an index entry is held. */
#pragma once

#include "sync/git/blobs.h"
#include "sync/held/versions.h"

struct stored_version {
	char *id; /* first, for compare_strings() */
	struct blob blob;
};

NAMED_VEC(stored_versions, struct stored_version);

/* Leaves out whatever is missing, too large, or cannot be read. */
void stored_versions_load(struct stored_versions *versions, const struct git *git, struct strv *ids);

/* side is "MODE ID" or "", as in an index_diff_entry. */
mode_t blob_mode(const char *side);
struct held_version stored_versions_find(const struct stored_versions *versions, const char *side);
void stored_versions_free(struct stored_versions *versions);
