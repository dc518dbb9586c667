/*
 * After a run of several projects, moves kept work to the sandbox of the project that it belongs with. All that the
 * run writes outside the projects goes to the first one's sandbox. Each of the others takes its part when it is
 * next normalized, so after a kill too. Until then its file "kept-elsewhere" holds, as fields that end in NUL, the
 * first sandbox's directory and then the run's projects.
 */
#pragma once

#include "sync/project.h"

/* Both need the lock. Call the first before the run. */
int assign_to_project_prepare(const struct projects *projects, struct error *err);
/* What cannot be moved stays in the first sandbox, and is listed there. */
void assign_to_project_all(const struct project *project);

/* Moves an entry of the directory from into the project's sandbox, to be kept at path. -1 sets errno. */
int assign_to_project_entry(const struct project *project, int from, const char *path);
