/* Works out where a new symlink could lead on the host, whichever of the pending changes are applied with it. */
#pragma once

#include "sync/files/pending.h"
#include "sync/held/rules.h"

struct held_link {
	char *path; /* absolute; first, for compare_strings() */
	char *target;
};

struct held_links {
	/* Borrowed. */
	const struct held_rules *rules;
	const struct pending *files;
	const char *top; /* a link that ends in here stays inside */

	VEC(struct held_link) committed; /* those in commits, sorted; a path may have several */
};

/* Why a link at this absolute path is held, or NULL. */
const char *held_links_reason(const struct held_links *links, const char *path, const char *target);
void held_links_free(struct held_links *links);
