/*
 * Finds commits that take back one of the host's without anyone having meant to. The sandbox sees the host's HEAD
 * move, but keeps a file or an index that it had made its own before; what it commits from those has the host's
 * commit as a parent, and not its contents.
 */
#pragma once

#include "sync/project.h"

/* If so, sets the update's objection, and its recorded_parent and actual_parent. host_moved: its HEAD or its index.
 */
int stale_commits_check(const struct project *project, const struct checkout *checkout, struct ref_update *update,
			bool host_moved, struct error *err);
/* The same for a work tree that only the sandbox has, whose files all stay behind when the host moves its branch.
 */
int stale_commits_check_log(const struct repository *repository, const struct checkout *checkout,
			    struct error *err);
