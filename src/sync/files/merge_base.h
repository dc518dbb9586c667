/* Finds each path's common base: in the baseline, in the log of a run, or else by the times of the host's entry. */
#pragma once

#include "sync/files/base_log.h"
#include "sync/files/walk.h"

struct ancestry {
	const struct workspace *workspace;
	struct baseline baseline;
	struct logged_bases logged;
	bool in_run; /* a run has written since the baseline was */
	int64_t start;
};

/* Both return -1 with errno set on failure. */
int ancestry_open(struct ancestry *ancestry, const struct workspace *workspace);

/* Sets node->base. Nodes must come in the order of a walk. */
int ancestry_find(struct ancestry *ancestry, struct node *node);
void ancestry_free(struct ancestry *ancestry);
