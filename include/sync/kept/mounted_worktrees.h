/*
 * Protects the work trees that lie in an agent's directory or an overlay mount. A reset deletes those places, so
 * between runs such a tree is stored with the kept work. It is moved into its mount for a run, and out again when
 * the run is normalized. Until then the file "kept-in-mounts" holds fields that end in NUL:
 *
 *     MODE, then for each mount  DIRECTORY  DEST
 *
 * A DIRECTORY that is not absolute lies in the sandbox's.
 */
#pragma once

#include "sandbox/overlay/overlay.h"
#include "sync/project.h"

/* Both need the lock. Call the first after the run's start is recorded; a tree that it cannot move stays unseen. */
int mounted_worktrees_move_in(const struct project *project, const struct plan *plan,
			      const struct overlays *overlays, const char *session, struct error *err);
int mounted_worktrees_move_out(const struct project *project, struct error *err);

/* Adds the tops of the work trees that a killed run has left in its mounts. */
void mounted_worktrees_list(const struct project *project, struct strv *tops);

/* Adds the tops of the host's work trees that a run wrote to through an overlay mount. They cannot be moved. */
void mounted_worktrees_find_edited(const struct project *project, struct strv *tops);
/* Adds the tops of the repositories in overlay mounts in which a run has made a commit. This walks the layers. */
void mounted_worktrees_find_clones(const struct project *project, struct strv *tops);
