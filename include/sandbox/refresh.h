/*
 * Makes a running overlay show what the host has changed below it. Both engines remember names for good, and forget
 * them only all at once, and only those that are not in use. So each changed path stays a suspect until the
 * overlay agrees with the host about it, or the sandbox has a version of its own.
 */
#pragma once

#include <stdint.h>

#include "sandbox/overlay.h"

enum suspicion {
	SUSPECT_NAME = 1,   /* it came or went, so its directory's listing has changed */
	SUSPECT_UNSEEN = 2, /* more may have changed than a look at it can tell */
};

struct suspect {
	char *path;
	unsigned kinds;
	unsigned tries;
	int64_t due; /* 0: with the next batch */
};

/* Times are in milliseconds, on any one clock. */
struct refresh {
	const struct live_overlay *live;
	int project; /* borrowed */
	VEC(struct suspect) suspects;
	int64_t batch_due; /* 0 while no batch is gathering */
	int64_t last_batch;
	int64_t pause;
	int failure; /* the errno with which the overlay refused to forget */
};

/* The name "." stands for entries of its directory that are not known. */
void refresh_suspect(struct refresh *refresh, const char *path, unsigned kinds);

/* Does what is due. Returns when to come again, or 0 if all is fresh. May wait for the overlay's daemon. */
int64_t refresh_work(struct refresh *refresh, int64_t now);
void refresh_free(struct refresh *refresh);
