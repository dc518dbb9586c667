/*
 * Tells when the host moves, deletes or replaces a project during a run. A mount stays with the directory that it
 * was made of, wherever that goes.
 */
#pragma once

#include "run/helpers.h"

struct project_move {
	const struct strv *paths; /* borrowed */
	struct helpers *helpers;  /* borrowed; takes the warnings */
	VEC(int) dirs;            /* one for each; -1 once there is no more to tell */
	int changes;              /* inotify, or -1 */
	int64_t due;              /* when to start watching; or 0 */
};

/* Before the projects are mounted. */
struct project_move project_move_open(const struct strv *paths, struct helpers *helpers);
void project_move_register(struct project_move *self, struct loop *loop);

/* Warns of what has happened so far. */
void project_move_check(struct project_move *self);
void project_move_free(struct project_move *self);
