/*
 * Writes what a sandbox that stays behind keeps into its layers, which are not mounted: its commit's versions of
 * the files, its HEAD, its branch and its index. Their bases get the mark that sync/files/baseline.h describes.
 */
#pragma once

#include "sync/files/baseline.h"
#include "sync/project.h"

#define BASE_BEHIND ((struct base){ .known = true, .behind = true })

/* The project's own work tree, as a review has found it. */
struct own_checkout {
	struct project *project;
	struct repository *repository; /* NULL, like the next, if the sandbox has changed none of git's files */
	struct checkout *checkout;
	struct git git;
	struct position now; /* of the host */
	struct error *err;
};

struct own_checkout own_checkout_find(struct project *project, struct error *err);
void own_checkout_free(struct own_checkout *self);
/* A path of the work tree as one of the project, for the caller to free; NULL if it lies outside. */
char *own_checkout_path(const struct own_checkout *self, const char *path);
/* Whether the layer has a say at a path of the project. */
bool own_checkout_covers(const struct own_checkout *self, const char *path);
/* Fills the error from errno, for a write to the layer. */
int own_checkout_fail(const struct own_checkout *self);

/* Whether the HEAD in the layer is one that stays behind. It needs no open layer. */
bool behind_layer_has_head(const struct project *project);

/* Writes HEAD and its branch. With follows, the host's HEAD and branch show in their place where they are the same.
 */
int behind_layer_set_head(const struct own_checkout *self, const struct head *head, bool follows);
/* Lets the host's HEAD or index show. */
int behind_layer_drop_own(const struct own_checkout *self, const char *name);
int behind_layer_drop_branch(const struct own_checkout *self, const char *branch);

/* Returns 1 if it had to add anything, else 0. */
int behind_layer_keep(const struct own_checkout *self);

/* Marks the bases of these sorted paths; or with NULL turns each mark into the one that lets the host's show. */
int behind_layer_mark(const struct sandbox *sandbox, const struct strv *paths);

/* Takes the marks away, so that normalizing drops what the sandbox has not changed; and records that it follows. */
int behind_layer_release(const struct own_checkout *self);
