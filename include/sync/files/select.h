/* Decides which changes a sync takes. Pure. */
#pragma once

#include "sync/files/changes.h"

/* Marks as excluded what matches exclude, or, unless only is empty, what does not match only. */
void select_by_patterns(struct changes *changes, const struct strv *exclude, const struct strv *only);

/* Also marks what lies in none of the paths, unless there are none. */
void select_by_paths(struct changes *changes, const struct strv *paths);

struct permissions {
	bool conflicts;
	bool held;
	bool waiting;
	bool ignored;
};

/* Chooses each change that is permitted and not excluded. */
void select_permitted(struct changes *changes, struct permissions permissions);

/*
 * Deselects what cannot be applied alone: the contents of a new directory that is not chosen, and the removal of a
 * directory in which something stays.
 */
void select_consistent(struct changes *changes);

/* The same for a discard, where a new directory has to stay if any of its contents stays. */
void select_discardable(struct changes *changes);
