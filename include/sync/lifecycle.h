/* What is done to a project's layers before and after each run. The caller holds the sandbox's lock. */
#pragma once

#include "plan/plan.h"
#include "sync/project.h"

/* Whether lifecycle_normalize() could alter what a review shows. It needs neither the lock nor open layers. */
bool lifecycle_needs_normalizing(const struct project *project);
/* Recovers from a crash, normalizes each layer (sync/files/normalize.h) and cleans up git's files in it. */
int lifecycle_normalize(struct project *project, struct error *err);
/* After lifecycle_normalize(): has the sandbox follow the host's index and refs, or stay behind
 * (sync/git/behind.h). */
int lifecycle_catch_up(struct project *project, struct error *err);
/* After that: fails if the run's options conflict with what is pending. */
int lifecycle_check_run(struct project *project, struct error *err);
/* Applies --hide and --dirty=ignore, and prepares git's index. Call it after the run's start is recorded. */
int lifecycle_begin_run(struct project *project, const struct plan *plan, struct error *err);
/* Last: makes the layers that keep the project's secrets out. */
int lifecycle_redact(struct project *project, struct error *err);

/* In the supervisor: keeps the index that the sandbox has started from, once it has one of its own. */
int lifecycle_keep_index_base(const struct project *project, struct error *err);

/* For a copy of a running sandbox, after an action: does what the start of a run would do to git's files. */
int lifecycle_resume(struct project *project, struct error *err);
