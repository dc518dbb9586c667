/* --dirty=ignore: shows a run the project as it is in HEAD, and with the files that git ignores. */
#pragma once

#include "sync/project.h"

static inline bool dirty_ignore_is_wanted(const struct project *project)
{
	return action_of(project->policy)->runs_command && project->policy->dirty.value == DIRTY_IGNORE;
}

/* Fails if there is no HEAD to start from. */
int dirty_ignore_check(const struct project *project, struct error *err);
/* Once the run's start is on record, and what is hidden is covered. */
int dirty_ignore_apply(const struct project *project, struct error *err);
