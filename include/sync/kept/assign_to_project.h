/*
 * In a run of several projects, all that is written beside them goes to the first one's sandbox. Each of the others
 * takes what belongs with it when it is next settled, so after a kill too. Until then its "kept-elsewhere" holds,
 * as fields that end in NUL, that sandbox's directory and then the run's projects.
 */
#pragma once

#include "sync/project.h"

/* Both under the lock. The first comes before the run. */
int assign_to_project_prepare(const struct projects *projects, struct error *err);
/* What cannot be moved stays where it is, and is named there. */
void assign_to_project_all(const struct project *project);

/* Moves an entry of the directory from into the project's sandbox, to be kept at path. -1 sets errno. */
int assign_to_project_entry(const struct project *project, int from, const char *path);
