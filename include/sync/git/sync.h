/* Git's share in a sync. */
#pragma once

#include "sync/git/ref_transaction.h"
#include "sync/project.h"

/* Whether the user's patterns or answers leave out a file of the repository's commits, or the repository itself. */
bool git_sync_is_excluded(const struct project *project, const struct repository *repository);

/*
 * After the files are chosen: writes what is to happen to each repository into the ledger, and chooses the state
 * that will then have nothing more to say. Unless this is a dry run, the host gets the objects.
 */
int git_sync_apply(struct project *project, struct ref_transaction *transaction, struct error *err);

/* Chooses the state of each repository that is not excluded, less what its work trees need unless they go too. */
void git_sync_discard(struct project *project, bool takes_work_trees);
/* Whether sparing them leaves anything in the layer, which then must not be discarded whole. */
bool git_sync_discard_is_partial(const struct project *project, const struct pending *layer);
/* Whether more is chosen than git's bookkeeping. */
bool git_sync_has_chosen(const struct project *project);
