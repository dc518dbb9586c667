/*
 * Finds commits that would revert one of the host's by accident. The sandbox sees the host's HEAD move, but keeps
 * its own older copy of a file or of the index; a commit from those has the host's commit as its parent, but lacks
 * that commit's changes.
 */
#pragma once

#include "sync/project.h"

/* Blocks such an update, and sets its two parents. host_moved says that the host's HEAD or index has changed. */
int stale_commits_check(const struct project *project, const struct checkout *checkout, struct ref_update *update,
			bool host_moved, struct error *err);
/* The same for a work tree that only the sandbox has, whose files do not follow when the host moves its branch. */
int stale_commits_check_log(const struct repository *repository, const struct checkout *checkout,
			    struct error *err);
