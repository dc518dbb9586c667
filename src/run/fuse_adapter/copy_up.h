/* Copies an entry of the project into the upper layer: one whole version of it, which becomes its base. */
#pragma once

#include "run/fuse_adapter/lookup.h"

enum copy {
	COPY_TO_EDIT,
	COPY_TO_EMPTY, /* the file is about to be truncated, so its contents are left out */
	COPY_TO_MOVE,  /* with its directory, so its contents are not kept for a merge */
};

/* Does nothing for a node of the upper layer. Fails as lookup_check() does. */
int copy_up(struct node *node, enum copy purpose);

/* Copies the parent up, and then finds a name in it that is about to change. */
int find_to_change(struct lookup *lookup, struct node *parent, const char *name);
