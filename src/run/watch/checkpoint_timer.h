/*
 * Has a fork take a checkpoint whenever a sandbox's changes have come to rest, or have gone on for long. That fork
 * also adds the layer's directories, but for the ignored ones, to a fanotify group, which tells of the next change.
 * inotify would do, but a user has only 128 of its instances, and each run needs one for the project.
 */
#pragma once

#include "run/loop.h"
#include "run/watch/project_fork.h"

struct checkpoint_timer {
	struct project_fork child;
	int group;            /* or -1 */
	int64_t first_change; /* since the latest checkpoint; or 0 */
	int64_t due;
	int64_t deaf_until; /* events pile up until then; or 0 */
	int64_t not_before;
};

/* It does nothing in a run that does not write to the projects' own layers. */
void checkpoint_timer_register(struct checkpoint_timer *self, struct loop *loop);
void checkpoint_timer_stop(struct checkpoint_timer *self);
