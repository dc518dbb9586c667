/* Applies the held rules to kept work, which lies outside the project, before it is copied to the host. */
#pragma once

#include "sync/kept/export_worktree.h"

/*
 * After a review: adds "PATH (REASON)" for each held file in what is kept at path. In trees, the project's work
 * trees, neither the .git file is held nor a file that the host's own history has. What is held quietly
 * is only to be left out of the copy: left_out gets the inode numbers of those files, sorted as text. Unless
 * since is 0, only files count that may have been written or moved after that time. -1 sets errno.
 */
int held_kept_work_list(const struct project *project, const char *path, const struct exported_worktrees *trees,
			int64_t since, struct strv *held, struct strv *left_out);
