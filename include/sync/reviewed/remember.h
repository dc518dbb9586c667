/* Keeps the records of what the user has been shown, from a review until a sync leaves nothing pending. */
#pragma once

#include "sync/project.h"

/*
 * Records the changes that are shown. For those that a pattern leaves out, the earlier review stands. It reads only
 * as much as takes no noticeable time, and knows the other files by their stat data.
 */
int review_remember(const struct project *project, bool on_terminal, struct error *err);

/* After a patch, which reads each file late: takes back the files that a run has written since they were recorded.
 */
void review_forget_changed(const struct project *project);

/* After a review that broke off: it vouches for no held change. */
void review_forget_held(const struct project *project);

/* Call it last after a sync, a discard or an import, since it may review the project anew. */
void review_remember_sync(struct project *project, struct owner *owner);
