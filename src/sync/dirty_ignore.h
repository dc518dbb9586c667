/*
 * --dirty=ignore: shows a run the project as it is in HEAD, plus the files that git ignores. HEAD's version of each
 * edited file is put into the layer and recorded as its own base. So it is dropped again if the sandbox leaves it
 * alone, and an edit of it merges with the host's uncommitted edit.
 */
#pragma once

#include "sync/project.h"

static inline bool dirty_ignore_is_wanted(const struct project *project)
{
	return project->live.ignores_dirty ||
	       (action_of(project->policy)->runs_command && project->policy->dirty.value == DIRTY_IGNORE);
}

/* Fails if there is no HEAD to start from. */
int dirty_ignore_check(const struct project *project, struct error *err);
/* Call it after the run's start is recorded and hide_files() has run. */
int dirty_ignore_apply(const struct project *project, struct error *err);
