/*
 * Keeps the project's start_index at the version of the host's index from which git inside would make its own. A
 * base that is newer than what git has read would turn the host's latest commit into a staged revert.
 */
#pragma once

#include "run/watch/catch_up.h"
#include "sandbox/overlay/overlay.h"

struct index_watch {
	/* Borrowed. */
	const struct live_overlay *live;
	int upper;
	struct catch_up *catch_up;
	const struct project *project; /* NULL if the overlay holds no project's index */

	char *path; /* in the overlay */
	int64_t due;
	int tries_left;
};

struct index_watch index_watch_open(const struct live_overlay *live, int upper, struct catch_up *catch_up);

/* The host has changed a path below the overlay. */
void index_watch_notify(struct index_watch *self, const char *path);

/* Returns when to come again, or 0. May wait for the overlay's daemon. */
int64_t index_watch_work(struct index_watch *self);
void index_watch_free(struct index_watch *self);
