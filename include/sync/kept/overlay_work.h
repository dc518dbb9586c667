/* Work in a sandbox's overlay mounts that cannot be moved beside the project, and is told from a cache's files. */
#pragma once

#include "sync/project.h"

/* Adds the tops of the host's work trees of the project that have been written to there. */
void mounted_worktrees_find_edited(const struct project *project, struct strv *tops);
/* Adds the tops of the repositories there in which a run has made a commit, which takes a walk of the layers. */
void mounted_worktrees_find_clones(const struct project *project, struct strv *tops);
