/* What the names inside a git directory mean. Each path is relative to that directory. Pure. */
#pragma once

#include <stdbool.h>

#include "sync/git/gitconfig.h"

enum gitdir_role {
	ROLE_FILE, /* synced like any other file */
	ROLE_REFS,
	ROLE_INDEX,
	ROLE_OBJECTS,
	ROLE_LFS,            /* the contents of Git LFS files */
	ROLE_OPERATION,      /* marks an unfinished merge, rebase or the like */
	ROLE_OPERATION_DATA, /* goes with such a mark */
	ROLE_TEMPORARY,      /* means nothing once the command that wrote it has ended */
};

enum gitdir_role gitdir_role(const char *path);
/* What follows worktrees/NAME/, or else all of path. */
const char *gitdir_own_part(const char *path);

/* "a merge", "a rebase" and so on for a path of ROLE_OPERATION; else NULL. */
const char *gitdir_operation(const char *path);

/* The marks of such operations, ended by NULL. */
extern const char *const gitdir_operation_marks[];

/* Why a change to the path could make git run something, or NULL. Config files are for gitdir_risky_key(). */
const char *gitdir_danger(const char *path, bool is_dir);
bool gitdir_is_config(const char *path);
/* Whether ordinary work with git changes a file of this path. */
bool gitdir_is_usual(const char *path);

/* A key that is not known to be harmless and differs between the two, or NULL. fresh: the repository is new. */
const char *gitdir_risky_key(const struct gitconfig *old, const struct gitconfig *new, bool is_new);
