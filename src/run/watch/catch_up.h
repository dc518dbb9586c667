/*
 * Lets the host's edits through to paths at which the sandbox has a version that is no change: one that it has only
 * touched, or that a sync has applied. A fork of the supervisor does what would happen between two runs, as an
 * action on the running sandbox (sync/live/live.h). That also finishes an action that was killed, and has the
 * sandbox stay behind when the host's checkout moves (sync/git/behind.h).
 */
#pragma once

#include <stdatomic.h>

#include "run/loop.h"
#include "run/watch/project_fork.h"
#include "sync/ignored/ignore_cache.h"

struct catch_up {
	struct project_fork child;
	int heard;                   /* an eventfd, which the watch's threads write to; or -1 */
	atomic_bool is_needed;       /* if not, the host has only changed a ref */
	atomic_bool keeps_saves_out; /* a sandbox has stayed behind, and the host is on another branch */
	char *checkouts;             /* the host's, as the latest round found them */
	int64_t due;
	int64_t not_before;
	int64_t retry_pause;
	struct strv warnings; /* for the supervisor to take and show */
};

/* It does nothing in a run that does not write to the projects' own layers. */
void catch_up_register(struct catch_up *self, struct loop *loop);

/* From any thread: the host has changed a path below the overlay with this upper layer. */
void catch_up_notify(struct catch_up *self, const struct overlay *overlay, int upper, const char *path,
		     struct ignore_cache *cache);

/* From any thread: has it done soon, and after any action that is under way. */
void catch_up_request(struct catch_up *self);

/* What the fork leaves undone is finished when the layers are normalized. */
void catch_up_stop(struct catch_up *self);

/* Once the watch has stopped. */
void catch_up_free(struct catch_up *self);
