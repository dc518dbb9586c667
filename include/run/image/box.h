/*
 * A root and a home that last, in "boxes/NAME" in the state:
 *
 *     files/       root/, home/, and the record of the image that it was copied from
 *     snapshots/   copies of files/
 *     restored     the label of what the latest restore displaced
 *
 * A box is whole files and no layer, so any number of runs can write to it at once. Each holds a shared flock on
 * its directory; what replaces or removes the files takes an exclusive one.
 */
#pragma once

#include "base/sys/dac_override.h"
#include "run/image/cache.h"

#define BOX_FILES "files"
#define BOX_HOME "home"

struct store;

struct box {
	char *name;
	char *label; /* as messages show it */
	char *path;
	int dir; /* -1 if there is no such box */
	struct strv record;
};

#define BOX_INIT          \
	{                 \
		.dir = -1 \
	}

/* Adds the names of the boxes, and unless leftovers is NULL the paths of what crashes have left. */
void boxes_list(const struct state *state, struct strv *names, struct strv *leftovers);

/* lock is an operation of flock(), or 0. The box need not exist. */
int box_open(struct box *box, const struct state *state, const char *name, int lock, struct error *err);
bool box_is_in_use(const struct box *box);
void box_free(struct box *box);

/* Each makes a box that does not exist, whole or not at all. If another process was quicker, that is no failure. */
int box_create(const struct box *box, const struct image *image, struct report *report, struct error *err);
int box_create_from(const struct box *box, int snapshot, struct report *report, struct error *err);
/* Under the exclusive lock. */
int box_remove(const struct box *box, struct error *err);

/* Copies files/ into the directory draft, even during runs. Returns as snapshot_copy() does. */
int box_snapshot(const struct box *box, struct store *store, int draft, const struct owner *owner,
		 struct report *report);
/* Both under the exclusive lock. What the box held becomes a snapshot: a new one, or the one of that label. */
int box_restore(const struct box *box, int snapshot, const struct owner *owner, struct report *report,
		struct error *err);
int box_undo_restore(const struct box *box, const char *label, struct error *err);
