/* Opens the sandbox or the snapshot that --against names, for each project, and compares the two. */
#pragma once

#include "cmd/actions.h"

struct against {
	struct projects others;
	VEC(int) locks; /* which keep the snapshots from being removed while they are read */
};

/* Leaves the differences as the changes of the projects, which are open. They last as long as against does. */
int against_compare(struct against *against, struct context *context, struct projects *projects, struct error *err);
void against_free(struct against *against);
