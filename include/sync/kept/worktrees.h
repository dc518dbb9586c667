/*
 * Finds the linked work trees that a sandbox keeps outside its project or in an ignored directory, and what they
 * need. Their records and objects stay in the layer, so the host's git knows nothing of them and can prune nothing
 * from them.
 */
#pragma once

#include "sync/project.h"

/* Whether this path, which may be NULL, is that of a linked work tree's record in a repository of the project's. */
bool worktrees_is_project_record(const struct project *project, const char *record);
/* Whether a layer has a directory at this path of the host's. */
bool worktrees_have_entry(const struct project *project, const char *path, bool or_host);
/* Whether a work tree with this top is synced as files: it lies in the project, and git does not ignore it. */
bool worktrees_is_synced(const struct project *project, const char *top);
/* Where the work tree of a record that names top is now, for the caller to free; NULL if it is gone. */
char *worktrees_locate(const struct project *project, const char *record, const char *top);

/* For a discard of all the project's files: those in its ignored directories go too, so they no longer count. */
void worktrees_give_up_ignored(struct project *project);

bool worktrees_any_kept(const struct repository *repository);

/* Whether a change to the repository has to stay in the layer for its kept work trees. */
bool worktrees_need(const struct repository *repository, const struct change *change);
/* Whether a kept work tree has the branch checked out. */
bool worktrees_use(const struct repository *repository, const char *ref);

/* Under the lock: completes a kept work tree's record, and points it at where the work tree is now. */
int worktrees_repair_record(const struct repository *repository, const struct checkout *checkout,
			    struct error *err);
/* After a review: warns of the work trees that the run which began at start made in /tmp or a place like it. */
void worktrees_warn_of_dropped(const struct project *project, struct timespec start);
