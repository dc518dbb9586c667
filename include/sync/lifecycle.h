/* Brings a project's layers to rest, git's state included, and readies them for a run. All under the lock. */
#pragma once

#include "plan/plan.h"
#include "sync/project.h"

/* Whether lifecycle_normalize() could alter what a review shows. It needs no lock, and the layers need not be open.
 */
bool lifecycle_needs_normalizing(const struct project *project);
int lifecycle_normalize(struct project *project, struct error *err);
/* After lifecycle_normalize(): catches the sandbox's index up with whatever the host has done since the last run.
 */
int lifecycle_catch_up(struct project *project, struct error *err);
/* Then: fails if the run's options do not suit what is pending. */
int lifecycle_check_run(struct project *project, struct error *err);
/* Once the run's start is on record. */
int lifecycle_begin_run(struct project *project, const struct plan *plan, struct error *err);
