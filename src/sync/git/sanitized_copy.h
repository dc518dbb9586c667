/*
 * A git directory that reads as the sandbox's does, for the jail to look at. It gets the refs, index and new
 * objects, as plain files only, and a config of our own: none of the sandbox's settings, hooks or alternates.
 */
#pragma once

#include "sync/git/repository.h"

/* Fills an empty directory. readable gets the host's object directories, which the replica borrows from. */
int jailed_git_copy_repository(const struct repository *repository, int replica, struct strv *readable,
			       struct error *err);

/* Where a checkout's HEAD and index are in the replica. The caller frees it. */
char *sanitized_copy_checkout_dir(const struct repository *repository, const struct checkout *checkout);
