/* Finds what git would run or obey in kept work that is to be copied out, by the rules for a project's changes. */
#pragma once

#include "repo/project.h"

/*
 * After a review. The entry is path inside, and lies in dir. Adds "PATH (REASON)" for each held file. The .git
 * files of the project's work trees are not among them: they lead, or will be made to lead, to the host's
 * repository. -1 sets errno.
 */
int held_in_copy(const struct project *project, int dir, const char *path, struct strv *held);
