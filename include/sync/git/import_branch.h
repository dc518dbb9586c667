/* Gives the host a sandbox's commits without its uncommitted files: by fast-forward, or on an import branch. */
#pragma once

#include "sync/git/ref_transaction.h"
#include "sync/project.h"

/*
 * Sets update->import_branch to agentwrap/NAME, or to NAME-2, NAME-3 and so on where that would not fast-forward,
 * and adds the move to the transaction. Unless this is a dry run, the objects must be installed.
 */
int import_to_branch(struct project *project, struct repository *repository, struct ref_update *update,
		     struct ref_transaction *transaction, struct error *err);

/* Once an update is applied after all: adds the deletion of the import branches that it has made needless. */
int import_drop_branches(const struct project *project, const struct repository *repository,
			 const struct ref_update *update, struct ref_transaction *transaction, struct error *err);

/*
 * Adds a ref for an object to the transaction, as refs/agentwrap/NAME/ID, unless the host has it. Returns its name,
 * for the caller to free.
 */
char *import_keep_object(const struct project *project, const struct repository *repository, const char *id,
			 struct ref_transaction *transaction);

/* Sets update->uncommitted for a merge of tip. Call it before any file is applied. */
int import_find_uncommitted(const struct project *project, const struct checkout *checkout,
			    struct ref_update *update, const char *tip, struct error *err);
/*
 * Adds the untracked and ignored files that git would replace or delete to bring in the changes between two
 * commits: by a merge into merged_into, or if that is NULL by a checkout.
 */
int import_find_overwritten(const struct git *git, const char *from, const char *to, const char *merged_into,
			    struct strv *paths, struct error *err);
/* Records that the checkout in which the update was made waits for the user to merge host_tip. */
void import_add_record(struct project *project, const struct repository *repository, struct ref_update *update,
		       const char *host_tip);

/*
 * --import, after a review. Each branch's update is then applied, has an import branch, or is blocked with a
 * reason. Normalize the project afterwards.
 */
int import_commits(struct project *project, enum import how, struct error *err);

/*
 * After that: if the commits record a submodule, chooses the files of the submodule repositories that only the
 * sandbox has, except held ones. Returns 1 if it chose any, else 0.
 */
int import_choose_submodules(struct project *project, struct error *err);
