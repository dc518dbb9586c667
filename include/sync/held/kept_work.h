/* Finds what the host would run unasked in kept work that is to be copied out, by the rules for a project's
 * changes. */
#pragma once

#include "sync/kept/export_worktree.h"

/*
 * After a review. Adds "PATH (REASON)" for each held file in what is kept at path. In the project's work trees,
 * which are given, the .git file is not among them, nor is a file that the host's own history has. -1 sets errno.
 */
int held_kept_work_list(const struct project *project, const char *path, const struct exported_worktrees *trees,
			struct strv *held);
