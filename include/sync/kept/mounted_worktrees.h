/*
 * Work trees of a project that lie in an agent's directory or an overlay mount. Those places are settings and
 * caches, which a reset takes, so between runs such a tree is with the rest of the work beside the project. It is
 * moved into its mount for a run, and out again when that is settled. Until then "kept-in-mounts" holds fields that
 * end in NUL:
 *
 *     MODE, then for each mount  DIRECTORY  DEST
 *
 * A DIRECTORY that is not absolute lies in the sandbox's.
 */
#pragma once

#include "sandbox/overlay/overlay.h"
#include "sync/project.h"

/* Both under the lock. The first comes once the run is on record; a tree that it cannot move stays, unseen. */
int mounted_worktrees_move_in(const struct project *project, const struct plan *plan,
			      const struct overlays *overlays, const char *session, struct error *err);
int mounted_worktrees_move_out(const struct project *project, struct error *err);

/* Adds the tops of those that a killed run has left in its mounts. */
void mounted_worktrees_list(const struct project *project, struct strv *tops);

/* Adds the tops of the host's work trees of the project that have been written to there. */
void mounted_worktrees_find_edited(const struct project *project, struct strv *tops);
/* Adds the tops of the repositories there in which a run has made a commit, which takes a walk of the layers. */
void mounted_worktrees_find_clones(const struct project *project, struct strv *tops);
