/* Finds the base for each path's three-way comparison: in the baseline, in the base log, or else by timestamps. */
#pragma once

#include "sync/files/base_log.h"
#include "sync/files/walk.h"

struct merge_base {
	const struct workspace *workspace;
	struct baseline baseline;
	struct base_log_reader logged;
	struct strv redacted; /* the paths at which the run was shown a copy without secrets, sorted */
	bool in_run;          /* a run has begun since the baseline was written */
	int64_t start;
};

/* Both return -1 with errno set on failure. */
int merge_base_open(struct merge_base *bases, const struct workspace *workspace);

/* Sets node->base. Nodes must come in the order of a walk. */
int merge_base_find(struct merge_base *bases, struct node *node);
void merge_base_free(struct merge_base *bases);
