/*
 * Runs git on a sanitized copy of what a sandbox wrote, in a jail: no network, no home, and nothing writable but
 * one scratch directory. What comes out is as untrusted as what went in.
 */
#pragma once

#include "sandbox/jail.h"
#include "sync/git/repository.h"

/*
 * Starts a jail on a copy, in the repository's scratch directory, of the sandbox's refs, index and new objects: as
 * plain files only, and with none of its settings, hooks or alternates.
 */
int jailed_git_open_copy(struct jail *jail, const struct repository *repository, const struct user *user,
			 struct error *err);

/* git_dir is below the top of the copy. input may be NULL. Any exit code but 0 is a failure. */
int jailed_git_run(struct jail *jail, const char *git_dir, const char *const *args, const struct buf *input,
		   int output, struct error *err);

/* Adds each field of the output. */
int jailed_git_list(struct jail *jail, const char *git_dir, const char *const *args, char separator,
		    struct strv *fields, struct error *err);
/* The first line that git prints, or NULL if it fails or that is not valid. valid may be NULL. */
char *jailed_git_ask(struct jail *jail, const char *git_dir, const char *const *args, bool (*valid)(const char *));
