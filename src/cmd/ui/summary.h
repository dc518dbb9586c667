/* Tells the user what an action did, and what it left and why. */
#pragma once

#include "cmd/actions.h"
#include "sync/review.h"

/* Lists what was chosen on standard output. key names the action's result in JSON. */
void summary_list(const struct context *context, const struct projects *projects, const char *key);
/* "2 changes and 1 commit", for the caller to free; NULL if the tally is empty. */
char *summary_amount(struct review_counts counts);
/* What the action took; with_imported counts the commits on an import branch too. */
struct review_counts summary_counts(const struct project *project, bool with_imported);
/* A command line with these options that acts on this sandbox wherever it is run, for the caller to free. */
char *summary_command(const struct sandbox *sandbox, const char *const *options);
/* Enters what an action did in the history, unless this is a dry run or the amount is NULL. */
void summary_record(const struct project *project, const char *kind, const char *amount);
/* After a discard: says how to get the space back, if undo holds enough of it to matter. */
void summary_undo_space(const struct context *context, const struct project *project);
/* Names what the sandboxes made at hidden paths. */
void summary_hidden(const struct context *context, const struct projects *projects);
/* Names what they keep beside their projects, and returns whether that is anything. */
bool summary_kept(const struct context *context, const struct projects *projects);
/* For when a review shows nothing: says and returns whether that is only because of the patterns. */
bool summary_left_out(const struct context *context, const struct projects *projects);
/* The same without a word. */
bool summary_has_left_out(const struct projects *projects);
/* Counts the commits that a narrowed review does not list. */
void summary_commits_left_out(const struct context *context, const struct projects *projects);
/* Says where the update's commits are, if they did not reach its branch, and the command that takes them in. */
void summary_import_branch(const struct context *context, const struct project *project,
			   const struct repository *repository, const struct ref_update *update);
/* Both return whether the repository was held back. The second includes the first. */
bool summary_problem(const struct context *context, const struct project *project,
		     const struct repository *repository);
bool summary_of_sync(const struct context *context, const struct project *project,
		     const struct repository *repository);
/* Names the host's work trees that have been edited in an overlay mount. Returns whether there are any. */
bool summary_overlay_edits(const struct context *context, const struct projects *projects);

/* Before a sync: finds what only git holds, so that summary_list() can name it afterwards. */
void summary_prepare_list(const struct context *context, const struct projects *projects);

/* After a review: names --update if the sandbox has stayed behind. */
void summary_behind(const struct context *context, const struct project *project);
