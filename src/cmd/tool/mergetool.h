/* --mergetool: the user settles each conflict between two text files in a merge tool. */
#pragma once

#include "cmd/tool/tool.h"

struct merge {
	struct pending *layer;
	struct copies copies;
	bool is_made;    /* the tool succeeded, and left no markers */
	bool is_settled; /* its change now has that result */
};

struct merges {
	struct merge *items;
	size_t len;
	size_t capacity;
	struct report *report;
};

/*
 * For projects that are locked and reviewed. Afterwards they are reviewed afresh, and each conflict that was
 * settled is a merged change, for the sync to apply. Neither the host nor a layer is written.
 */
int mergetool_settle(struct context *context, struct tool *tool, struct projects *projects, struct merges *merges,
		     struct error *err);
/* After the sync: leaves the results that it applied to its undo store. */
void mergetool_drop_applied(const struct merges *merges);
/* Any other edit that the user made in the tool is kept, and named. */
void merges_free(struct merges *merges);
