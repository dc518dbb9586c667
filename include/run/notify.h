/*
 * Learns from inotify what the host changes in one directory tree, and tells the overlay's refresh and the census.
 * What changed while a directory had no watch, or while the queue was full, is found by its ctime.
 */
#pragma once

#include "change/census.h"
#include "sandbox/refresh.h"

struct watched_dir {
	int number; /* inotify's */
	char *path; /* NULL once it is gone */
};

struct unvisited_dir {
	char *path;
	bool arrived; /* all that it holds is new here, whatever its times */
};

struct notify {
	/* Borrowed. */
	int root;
	struct refresh *refresh;
	struct census *census; /* or NULL */
	const atomic_bool *stop;

	int64_t start; /* a ctime from before the overlay could see anything */
	int inotify;
	VEC(struct watched_dir) watched; /* by number */
	size_t gone;
	VEC(struct unvisited_dir) unvisited;
	size_t visited;
	bool overflowed;
	int failure; /* the errno that left a directory without a watch */
};

void notify_start(struct notify *notify);

/* Sets watches on a few more directories, the shallowest first. Returns whether any are left. */
bool notify_visit(struct notify *notify);

/* Takes in the waiting events, or a queue's worth of them. */
void notify_read(struct notify *notify);

/* Whether every change so far has been seen. */
bool notify_saw_all(const struct notify *notify);

/* Leaves inotify open. */
void notify_free(struct notify *notify);
