/* Finds the git directory of a work tree on the host. It runs no git, since every start needs the answer. */
#pragma once

#include "plan/host/user.h"
#include "sync/git/gitconfig.h"

/* All three are real paths. */
struct gitdir_location {
	char *top;
	char *own;    /* holds HEAD and the index */
	char *common; /* holds refs, objects and config */
};

/* If top is the top of a work tree, fills in location and returns true. */
bool gitdir_location_at(struct gitdir_location *location, const char *top);

/* The same for the work tree that holds path, unless that holds the home too or belongs to someone else. */
bool gitdir_location_around(struct gitdir_location *location, const char *path, const struct user *user);

/* Whether the repository points back at this work tree. A .git file alone could name any repository. */
bool gitdir_location_links_back(const struct gitdir_location *location);

/* The work tree that a git directory names, for the caller to free; or NULL. */
char *gitdir_location_work_tree(const char *dir);

/* Adds the linked work trees of the git directory common that lie inside project, as paths in it. */
void gitdir_location_list_work_trees(const char *common, const char *project, struct strv *paths);

/* The merge, rebase or the like that is unfinished in a git directory, as gitdir_operation() names it; or NULL. */
const char *gitdir_location_operation(const char *dir);

/* The repository's own settings; and for the second, the user's and the machine's before those. */
void gitdir_location_load_own_config(const struct gitdir_location *location, const char *home,
				     struct gitconfig *config);
void gitdir_location_load_config(const struct gitdir_location *location, const char *home,
				 struct gitconfig *config);
void gitdir_location_free(struct gitdir_location *location);
