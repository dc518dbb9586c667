/* --hide: covers the matching files before a run. */
#pragma once

#include "plan/plan.h"
#include "sync/project.h"

/* Whether the run at hand hides the project's git directory. */
bool hide_covers_git(const struct project *project);

/* Fails if a new pattern would take in pending work. The layer must be settled. */
int hide_check(struct project *project, bool has_own_index, struct error *err);
/* Warns if the last run hid more than these. hide_files() does that itself. */
void hide_warn_of_dropped_patterns(const struct project *project, const struct strv *patterns);
/* Once the run's start is on record. Returns 1 if git tracks a hidden file. */
int hide_files(struct project *project, const struct plan *plan, struct error *err);
/* Once a run that could keep nothing is settled: drops the patterns that it added. */
int hide_forget_run(struct project *project, struct error *err);
