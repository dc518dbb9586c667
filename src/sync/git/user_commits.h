/* What the user has committed, or accepted, as opposed to what waits on an import branch. */
#pragma once

#include "sync/files/content.h"
#include "sync/project.h"

/*
 * Whether this version of a path is in the history of the host's HEAD, or of the ACCEPTED_REFS. common
 * is the repository's git directory. False if that cannot be told.
 */
bool user_commits_include(const struct project *project, const char *common, const char *path,
			  struct dir_entry entry);
