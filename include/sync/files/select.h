/* Decides which changes a sync takes. Pure. */
#pragma once

#include "sync/files/changes.h"

/* Marks as excluded what matches exclude, or, unless only is empty, what does not match only. */
void select_by_patterns(struct changes *changes, const struct strv *exclude, const struct strv *only);

struct permissions {
	bool conflicts;
	bool held;
	bool waiting;
};

/* Chooses each change that is permitted and not excluded. */
void select_permitted(struct changes *changes, struct permissions permissions);

/*
 * Gives up what cannot happen alone: a new directory's contents without it, a directory's removal
 * without theirs.
 */
void select_consistent(struct changes *changes);

/* For discarding, where the ties run the other way: a new directory stays with any of its contents. */
void select_discardable(struct changes *changes);
