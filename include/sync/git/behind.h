/*
 * Keeps a sandbox that has work on its own commit and files when the host's checkout moves, and decides when it
 * follows the host again. It applies to the work tree that holds the project. The caller holds the sandbox's lock.
 */
#pragma once

#include "sync/project.h"

/* Whether behind_follow_host() has something to decide. It needs neither the lock nor open layers. */
bool behind_is_due(const struct project *project);

/*
 * After a review, and before git's files are cleaned up. Returns 1 if the layers have to be normalized and reviewed
 * again, else 0.
 */
int behind_follow_host(struct project *project, bool is_running, struct error *err);

/* In place of that for a sandbox that has none of git's files: notes which checkout of the host's it sees. */
int behind_start_on_host(struct project *project, struct error *err);

/* After a sync: a sandbox that is behind keeps the applied files, and a running one will stay on its branch. */
int behind_after_sync(struct project *project, struct error *err);

/* After a discard: a sandbox that has lost its commits and refs follows the host. */
int behind_after_discard(struct project *project, struct error *err);

/*
 * Around an undo. If that brings back discarded commits, the sandbox stands where it stood then, so that any move
 * of the host's checkout since is judged anew.
 */
void behind_before_undo(const struct project *project, struct position *earlier);
int behind_after_undo(const struct project *project, const struct position *earlier, struct error *err);

/* The kept files within these paths have left the layer, and are to come back, and not to count as deleted. */
int behind_keep_anew(struct position *position, const struct sandbox *sandbox, const struct strv *paths,
		     struct error *err);
