/*
 * Makes a running overlay show what the host has changed below it, since the kernel remembers names for good.
 *
 * On FUSE it can be made to look one name up again. On the kernel engine it forgets names only all at once, and
 * only those that are not in use. There each changed path counts as stale until the overlay agrees with the host
 * about it, or the sandbox has a version of its own.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/set.h"
#include "sandbox/overlay/overlay.h"

enum stale_kind {
	STALE_NAME = 1,  /* it came or went, so its directory has changed too */
	STALE_BELOW = 2, /* so may have what lies below it, in ways that are not known */
	STALE_MOVED = 4, /* it is another directory than before, or may be */
};

struct stale_path {
	char *path; /* first, for compare_strings() */
	unsigned kinds;
	unsigned tries;
	int64_t due; /* 0: with the next batch */
};

/* Times are in milliseconds, on any one clock. */
struct invalidator {
	/* Borrowed. */
	const struct live_overlay *live;
	int project;
	const atomic_bool *stop;

	bool must_keep; /* for now the overlay is made to forget, but every path stays stale */
	VEC(struct stale_path *) pending;
	struct set by_path;
	struct strv shown; /* on the kernel engine: the files that have come to show; the caller empties it */
	bool must_forget;  /* all names, at the end of this round */
	bool is_gathering; /* a batch */
	int64_t batch_due;
	int64_t retry_due;
	int64_t last_batch;
	int64_t pause;
	int failure; /* the errno with which the overlay refused to forget */
};

/* The name "." stands for entries of its directory that are not known. */
void invalidate_path(struct invalidator *self, const char *path, unsigned kinds);

/* Whether the overlay may show something else at path than the host has. */
bool invalidate_is_pending(const struct invalidator *self, const char *path);

/* Whether that is for a change of the path itself, and not of a directory above. */
bool invalidate_has_path(const struct invalidator *self, const char *path);

/* Opens the copy without secrets, or the directory or whiteout, that lies over the project's entry at path. */
int invalidate_open_copy(const struct invalidator *self, const char *path, int flags);

/* Does what is due. Returns when to come again, or 0 if all is fresh. May wait for the overlay's daemon. */
int64_t invalidate_work(struct invalidator *self, int64_t now);
void invalidate_free(struct invalidator *self);
