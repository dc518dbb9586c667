/*
 * Linked work trees that a sandbox keeps beside its project. Their records in the git directory stay in the layer,
 * with the objects that they need, so the host's git knows nothing of them and can prune nothing from them.
 */
#pragma once

#include "repo/project.h"

/* Whether the sandbox keeps a work tree at this path. */
bool worktree_is_kept(const struct project *project, const char *top);
bool worktrees_are_beside(const struct repository *repository);

/* Whether a change of the repository's has to stay for them, whatever else is dropped. */
bool worktrees_need(const struct repository *repository, const struct change *change);
/* Whether one of them has the branch checked out. */
bool worktrees_use(const struct repository *repository, const char *ref);

/*
 * After a review, once what is kept at entry has been copied to the host: makes each work tree in it one of the
 * host's repository, with its commits and its index. It replaces their .git files. Does nothing in a dry run.
 */
int worktrees_hand_over(struct project *project, const char *entry, struct error *err);
