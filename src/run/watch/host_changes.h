/*
 * Learns what the host changes in one directory tree, and tells the overlay's refresh. What changed while a
 * directory had no watch, or while inotify's queue was full, is found by its ctime.
 */
#pragma once

#include <stdatomic.h>

#include "run/watch/dir_watch.h"
#include "sandbox/overlay/invalidate.h"
#include "sync/git/ref_bases.h"

struct unvisited_dir {
	char *path;
	bool arrived; /* all that it holds is new here, whatever its times */
};

struct notify {
	/* Borrowed. */
	int root;
	struct dir_watches *watches;
	struct refresh *refresh;
	struct ref_watch *refs;
	const atomic_bool *stop;

	int64_t start; /* a ctime from before the overlay could see anything */
	VEC(struct unvisited_dir) unvisited;
	size_t visited;
};

/* Has the whole tree visited: at first, and again whenever events were lost. */
void notify_start(struct notify *notify);

/* Sets watches on a few more directories, the shallowest first. Returns whether any are left. */
bool notify_visit(struct notify *notify);

/* Takes an event of a WATCH_HOST. */
void notify_hear(struct notify *notify, const char *path, uint32_t mask);
void notify_free(struct notify *notify);
