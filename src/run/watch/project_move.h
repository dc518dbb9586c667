/*
 * Tells when the host moves, deletes or replaces a project during a run. A mount stays with the directory that it
 * was made of, wherever that goes.
 */
#pragma once

#include <poll.h>

#include "run/helpers.h"

struct project_move {
	const struct strv *paths; /* borrowed; or NULL */
	VEC(int) dirs;            /* one for each; -1 once there is no more to tell */
	int changes;              /* inotify, or -1 */
	int64_t due;              /* when to start watching; or 0 */
};

/* Before the projects are mounted. */
struct project_move project_move_note(const struct strv *paths);

/* What to wait for, and what to do when it comes or due has passed. */
struct pollfd project_move_watch(const struct project_move *self);
void project_move_attend(struct project_move *self, struct pollfd watched, struct helpers *helpers);

/* Takes a last look. */
void project_move_finish(struct project_move *self, struct helpers *helpers);
void project_move_free(struct project_move *self);
