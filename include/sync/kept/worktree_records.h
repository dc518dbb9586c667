/* Protects the record of each kept work tree, git's directory worktrees/NAME, from what the host's git does. */
#pragma once

#include "sync/project.h"

/*
 * Under the lock, before the layers are normalized: renames each record of the sandbox's whose name the host has
 * used too. The overlay would mix the two, and normalizing would drop the files that they have in common.
 */
int worktree_records_rename_clashes(const struct project *project, struct error *err);

/*
 * After a run in the mode write the host has the record, and not the work tree. This locks each such record against
 * git worktree prune.
 */
void worktree_records_lock(const struct project *project);
/*
 * Unlocks those whose work tree the sandbox no longer keeps, or the host now has too. For the latter the sandbox
 * gets a record of its own.
 */
void worktree_records_unlock(const struct project *project);

/*
 * A run in the mode write does not see the layer. For the length of such a run, the host gets the sandbox's record
 * of each work tree that both have. Move it back before worktree_records_rename_clashes().
 */
int worktree_records_copy_to_host(const struct project *project, struct error *err);
int worktree_records_move_back(const struct project *project, struct error *err);
