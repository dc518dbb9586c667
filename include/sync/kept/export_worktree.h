/*
 * Registers the copy of a kept work tree with the host's repository, with its commits and its index. The sandbox's
 * own .git file is never copied, since the host's git would obey whatever it points to.
 */
#pragma once

#include "sync/project.h"

struct exported_worktree {
	char *top;
	char *common;
	char *record; /* the host's, once it has one */
	/* Borrowed; NULL if the host had the record all along. */
	struct repository *repository;
	const struct checkout *checkout;
};

NAMED_VEC(exported_worktrees, struct exported_worktree);

/* After a review: adds the project's work trees that lie in what is kept at path, or hold it. */
void export_worktree_list(const struct project *project, const char *path, struct exported_worktrees *exported);
/* Before the copy is made: gives the host the objects of those that lie in it. */
int export_worktree_objects(const struct project *project, const struct exported_worktrees *exported,
			    const char *path, struct error *err);
/* While the copy of one is still at copy_path: writes its record and its .git file. */
int export_worktree_register(struct exported_worktree *tree, int copy, const char *copy_path, struct error *err);
/* If the copy could not take its place: removes the records that were written. */
void export_worktree_roll_back(const struct exported_worktrees *exported);
void exported_worktrees_free(struct exported_worktrees *exported);
