/*
 * Replays a sandbox's commits and index on another commit, with no work tree. The host's git does it, on objects
 * that it has checked, and writes only to the repository's scratch directory.
 */
#pragma once

#include "sync/git/repository.h"

struct rebase {
	const struct ref_update *work; /* borrowed; of the commits, or NULL */
	struct git git;                /* it can read the new objects */
	char *tip;
	char *tree; /* of the index */
	size_t commits;
	char *conflict; /* what stopped it, or NULL */
};

/* It replays the commits of the checkout since upstream, less merges and those whose changes onto has. */
int rebase_run(struct rebase *rebase, const struct repository *repository, const struct checkout *checkout,
	       const char *upstream, const char *onto, struct error *err);

/* Puts the new objects into the layer. */
int rebase_keep_objects(const struct rebase *rebase, const struct repository *repository, const char *onto,
			struct error *err);
void rebase_free(struct rebase *rebase);
