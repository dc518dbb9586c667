/* Holds a sync to what the user has reviewed. */
#pragma once

#include "cmd/actions.h"

/* Records that the user is shown the reviewed projects on this view. A failure is only a warning. */
void stale_review_remember(const struct context *context, const struct projects *projects);

/*
 * For --sync-out: reviews the projects, and checks them against --reviewed, or asks a person whose review is stale.
 * Returns 1 to go on, and 0 once it has said that nothing is applied.
 */
int stale_review_confirm(struct context *context, struct projects *projects, struct error *err);

/* After each review of a sync or an import: refuses what --sync-risky would bring unseen. */
int stale_review_refuse_held(const struct context *context, struct projects *projects, struct error *err);
/* Says so, if it has. */
void stale_review_explain_refusal(const struct context *context, const struct project *project);

/* After a sync: one that has listed held changes is a review of them. */
void stale_review_remember_held(const struct context *context, const struct project *project);

/* Whether the output is /dev/null. */
bool stale_review_goes_nowhere(const struct stat *output);
