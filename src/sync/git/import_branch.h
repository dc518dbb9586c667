/* Puts commits that the host's branch cannot follow on a branch of their own, for the user to merge. */
#pragma once

#include "sync/git/ref_transaction.h"
#include "sync/project.h"

/*
 * Sets update->landing to agentwrap/NAME, or to -2, -3 and so on where that would be no fast-forward, and adds
 * the move to the ledger. Unless this is a dry run, the objects must be installed.
 */
int import_branch_update(struct project *project, struct repository *repository, struct update *update,
			 struct ref_transaction *ledger, struct error *err);

/*
 * Adds a ref for an object to the ledger, as refs/agentwrap/NAME/ID, unless the host has it. Returns its name, for
 * the caller to free.
 */
char *import_branch_aside(const struct project *project, const struct repository *repository, const char *id,
			  struct ref_transaction *ledger);

/* Sets update->in_the_way for a merge of tip. Before any file is applied. */
int import_branch_find_obstacles(const struct checkout *checkout, struct update *update, const char *tip,
				 struct error *err);
/* Notes that the checkout which worked on the update waits for landed to be merged. */
void import_branch_note(struct project *project, const struct repository *repository, const struct update *update,
			const char *landed);
