/* Weighs one path three ways: the base, the host's version and the sandbox's. */
#pragma once

#include "sync/files/walk.h"

enum outcome {
	OUTCOME_NONE,      /* the sandbox's version is the host's, or the base, and says nothing new */
	OUTCOME_CONTAINER, /* a directory that the host deleted; a change only if it holds one */
	OUTCOME_CLEAN,     /* only the sandbox changed it */
	OUTCOME_BOTH,      /* both changed a file, in ways that may merge */
	OUTCOME_CONFLICT,
};

/* Needs node->base. Returns an enum verdict, or -1 with errno set. */
int three_way_compare(const struct node *node);

struct merged_file {
	struct buf content;
	mode_t mode;
};

/* Settles a OUTCOME_BOTH as NONE, CONFLICT, or CLEAN with the version to write. */
int three_way_merge(const struct workspace *workspace, const struct node *node, struct merged_file *merged,
		    struct error *err);
void merged_file_free(struct merged_file *merged);
