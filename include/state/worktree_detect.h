/*
 * Recognises git work trees among what a sandbox has written. That is hostile, so no link is followed, and the
 * paths are those inside, as text.
 */
#pragma once

#include "base/strv.h"

struct work_tree {
	char *top;
	char *record; /* the git directory that its .git file names; NULL if it has one of its own, or is closed */
};

NAMED_VEC(work_trees, struct work_tree);

/*
 * Whether dir, which is at top, has a repository as its .git, or a file that names one. record, unless it is NULL,
 * gets the latter for the caller to free, or NULL. True too if that cannot be told.
 */
bool work_tree_at(int dir, const char *top, char **record);

/* The git directory to which a record belongs, if it is that of a linked work tree, for the caller to free. */
char *work_tree_common(const char *record);

/* The top that a record, which is at path, names in return, for the caller to free; or NULL. */
char *work_tree_named_by(int record, const char *path);

enum {
	WORK_TREES_NESTED = 1,    /* also look inside each */
	WORK_TREES_FIX_MODES = 2, /* open up directories that shut the owner out */
};

/*
 * Adds those at or below the entry of dir that is at path, down to TREE_DEPTH_LIMIT. A git directory that serves
 * one from elsewhere counts too, and so does a directory that cannot be read.
 */
void work_trees_find(struct work_trees *found, int dir, const char *path, int flags);
/* The same for all that dir holds. */
void work_trees_find_in(struct work_trees *found, int dir, const char *path, int flags);
void work_trees_free(struct work_trees *trees);
