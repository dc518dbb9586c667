/*
 * Learns what the host changes in one directory tree, and has the overlay invalidate it. What changed while a
 * directory had no watch, or while inotify's queue was full, is found by its ctime.
 */
#pragma once

#include <stdatomic.h>

#include "run/watch/catch_up.h"
#include "run/watch/dir_watch.h"
#include "run/watch/index_watch.h"
#include "run/watch/invalidate.h"
#include "sync/git/ref_bases.h"

struct queued_dir {
	char *path;
	bool arrived; /* all that it holds is new here, whatever its times */
};

struct host_changes {
	/* Borrowed. */
	int root;
	struct dir_watches *watches;
	struct invalidator *invalidator;
	struct ref_bases_watch *refs;
	const atomic_bool *stop;

	int64_t start; /* a ctime from before the overlay could see anything */
	struct catch_up *catch_up;
	int upper;
	struct index_watch *index;
	struct ignore_cache ignored;
	VEC(struct queued_dir) queue;
	size_t scanned;
};

/* Has the whole tree scanned: at first, and again whenever events were lost. */
void host_changes_start(struct host_changes *self);

/* Sets watches on a few more directories, the shallowest first. Returns whether any are left. */
bool host_changes_scan(struct host_changes *self);

/* Takes an event of a WATCH_HOST. */
void host_changes_on_event(struct host_changes *self, const char *path, uint32_t mask);
void host_changes_free(struct host_changes *self);
