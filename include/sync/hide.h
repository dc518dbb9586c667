/* --hide: puts whiteouts over the matching files before a run, so that the sandbox cannot see them. */
#pragma once

#include "plan/plan.h"
#include "sync/project.h"

/* Whether this run hides the project's git directory. */
bool hide_covers_git(const struct project *project);

/* Fails if a new pattern would hide a pending change. The layer must be normalized. */
int hide_check(struct project *project, bool has_own_index, struct error *err);
/* Warns of patterns that the last run had and these lack. hide_files() calls it too. */
void hide_warn_of_dropped_patterns(const struct project *project, const struct strv *patterns);
/* Call it after the run's start is recorded. Returns 1 if git tracks a hidden file. */
int hide_files(struct project *project, const struct plan *plan, struct error *err);
/* Drops the patterns that a run added. Call it after normalizing a run whose changes are not kept. */
int hide_forget_run(struct project *project, struct error *err);
