/*
 * Classifies the files in a git directory: which hold refs or objects, and which could make git run a program. Each
 * path is relative to that directory. Pure.
 */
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
	ROLE_OPERATION_DATA, /* belongs to such an operation, as MERGE_MSG does */
	ROLE_TEMPORARY,      /* means nothing once the command that wrote it has ended */
};

enum gitdir_role gitdir_role(const char *path);
/* What follows worktrees/NAME/, or else all of path. */
const char *gitdir_own_part(const char *path);

/* "a merge", "a rebase" and so on for a path of ROLE_OPERATION; else NULL. */
const char *gitdir_operation(const char *path);

/* The files whose presence shows that such an operation is unfinished, ended by NULL. */
extern const char *const gitdir_operation_marks[];

/* Why a change to the path could make git run something, or NULL. Config files are for gitdir_risky_key(). */
const char *gitdir_danger(const char *path, bool is_dir);
bool gitdir_is_config(const char *path);
/* Whether ordinary work with git changes a file of this path. */
bool gitdir_is_usual(const char *path);

/* A key that differs between the two and is not known to be harmless, or NULL. is_new: so is the repository. */
const char *gitdir_risky_key(const struct gitconfig *old, const struct gitconfig *new, bool is_new);
