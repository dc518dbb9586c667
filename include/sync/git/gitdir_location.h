/* Where a work tree on the host keeps its repository. Found in process, since every run asks. */
#pragma once

#include "plan/host/user.h"
#include "sync/git/gitconfig.h"

/* All three are real paths. */
struct gitdir_location {
	char *top;
	char *own;    /* holds HEAD and the index */
	char *common; /* holds refs, objects and config */
};

/* Whether top is the top of a work tree. */
bool gitdir_location_at(struct gitdir_location *location, const char *top);

/* The work tree that holds path. One that holds the home, or that belongs to someone else, does not count. */
bool gitdir_location_around(struct gitdir_location *location, const char *path, const struct user *user);

/* Whether the repository names this work tree in return, so that the .git file alone did not choose it. */
bool gitdir_location_links_back(const struct gitdir_location *location);

/* The work tree that a git directory names, for the caller to free; or NULL. */
char *gitdir_location_work_tree(const char *dir);

void gitdir_location_load_config(const struct gitdir_location *location, const char *home,
				 struct gitconfig *config);
void gitdir_location_free(struct gitdir_location *location);
