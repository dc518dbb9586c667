/* Finds what a sync would put into a repository of the host's and the changes to the files do not show. */
#pragma once

#include "sync/git/incoming.h"

struct unlisted {
	struct file_versions versions; /* by kind of source, then by path, then the oldest first */
	char *problem;                 /* why they could not be worked out, or NULL */
};

/*
 * Works it out on the first call, so that counting what is pending costs none of this. The result belongs to the
 * repository. The user's patterns narrow it only if they also keep a sync from bringing the rest.
 */
const struct unlisted *unlisted_find(const struct project *project, struct repository *repository);
void unlisted_free(struct unlisted *unlisted);

/* Whether the entry of this mode, at path below root, is the "MODE ID" of side. No file at all is "". */
bool unlisted_file_is(int root, const char *path, mode_t mode, const char *side);

/* Whether a review speaks of the repository's contents: also if it is narrowed to some paths of the work tree. */
bool unlisted_is_wanted(const struct project *project, const struct repository *repository);
bool unlisted_is_left_out(const struct project *project, const struct file_version *version);
