/* --import: brings commits over without the files that the sandbox has not committed. */
#pragma once

#include "sync/git/ref_transaction.h"
#include "sync/project.h"

/*
 * Sets update->import_branch to agentwrap/NAME, or to -2, -3 and so on where that would be no fast-forward, and
 * adds the move to the ledger. Unless this is a dry run, the objects must be installed.
 */
int import_to_branch(struct project *project, struct repository *repository, struct ref_update *update,
		     struct ref_transaction *transaction, struct error *err);

/*
 * Adds a ref for an object to the ledger, as refs/agentwrap/NAME/ID, unless the host has it. Returns its name, for
 * the caller to free.
 */
char *import_keep_object(const struct project *project, const struct repository *repository, const char *id,
			 struct ref_transaction *transaction);

/* Sets update->uncommitted for a merge of tip. Before any file is applied. */
int import_find_uncommitted(const struct checkout *checkout, struct ref_update *update, const char *tip,
			    struct error *err);
/* Notes that the checkout which worked on the update waits for landed to be merged. */
void import_add_record(struct project *project, const struct repository *repository,
		       const struct ref_update *update, const char *host_tip);

/*
 * After a review. Each branch's update is then carried, has a landing, or has an objection that says why neither.
 * The project wants settling afterwards.
 */
int import_commits(struct project *project, enum import how, struct error *err);

/*
 * Then: where those commits record a submodule's, chooses the files of the submodules' repositories that only the
 * sandbox has, less the held ones. Returns 1 if it chose any, else 0.
 */
int import_choose_submodules(struct project *project, struct error *err);
