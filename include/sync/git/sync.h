/* The git part of --sync-out and --sync-in: which refs and index entries move, and what leaves the layer. */
#pragma once

#include "sync/git/ref_transaction.h"
#include "sync/project.h"

/* Whether the user's patterns or answers leave out a file of the repository's commits, or the repository itself. */
bool git_sync_is_excluded(const struct project *project, const struct repository *repository);

/*
 * Call it after the files are chosen. Adds each repository's ref and index changes to the transaction, and chooses
 * the git files that the layer then no longer needs. Unless this is a dry run, the host gets the objects.
 */
int git_sync_apply(struct project *project, struct ref_transaction *transaction, struct error *err);

/* Chooses the git files of each repository that is not excluded, less those that a remaining work tree needs. */
void git_sync_discard(struct project *project, bool takes_work_trees);
/* In each other repository, discards what is staged for the chosen files. Call it once those are final. */
int git_sync_discard_staged(struct project *project, struct error *err);
/* Whether kept work trees need some of the layer, so that it must not be discarded whole. */
bool git_sync_discard_is_partial(const struct project *project, const struct pending *layer);
/* Whether anything is chosen besides git's bookkeeping. */
bool git_sync_has_chosen(const struct project *project);
