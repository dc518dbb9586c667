/*
 * Runs git on a sanitized copy of what a sandbox wrote, in a jail: no network, no home, and nothing writable but
 * one scratch directory. What comes out is as untrusted as what went in.
 */
#pragma once

#include "sandbox/jail.h"
#include "sync/git/repository.h"

/*
 * Fills the empty directory copy with the sandbox's refs, index and new objects, as plain files only, and with none
 * of its settings, hooks or alternates. readable gets the host's object directories, which the copy needs.
 */
int jailed_git_copy_repository(const struct repository *repository, int copy, struct strv *readable,
			       struct error *err);

#define JAIL_SCRATCH "/scratch"

/* Shows each of readable at its own path, and scratch at JAIL_SCRATCH. */
int jailed_git_open(struct jail *jail, const struct user *user, const char *scratch, const struct strv *readable,
		    struct error *err);

/* git_dir is below the scratch directory. input may be NULL. Any exit code but 0 is a failure. */
int jailed_git_run(struct jail *jail, const char *git_dir, const char *const *args, const struct buf *input,
		   int output, struct error *err);

/* Adds each field of the output. */
int jailed_git_list(struct jail *jail, const char *git_dir, const char *const *args, char separator,
		    struct strv *fields, struct error *err);
