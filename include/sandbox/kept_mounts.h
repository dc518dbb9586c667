/*
 * Makes mount points among the kept files (state/kept.h), and records them, so that none passes for work.
 *
 * Earlier runs may have left anything there. Nothing of theirs is followed, and nothing is deleted: what is in the
 * way of a mount gets another name, under which a review lists it. Each path is the one inside, of dir's entry
 * called by its last component. Failure is -1 with errno set.
 */
#pragma once

#include "state/kept_mountpoints.h"

struct kept_mounts {
	int dir;
	int files;
	int appending;       /* to the record; -1 until it lacks something */
	struct strv record;  /* as it was found */
	struct strv used;    /* the items that this run needs */
	struct strv covered; /* the paths of work that one of its mounts lies on */
};

#define KEPT_MOUNTS_INIT                                \
	{                                               \
		.dir = -1, .files = -1, .appending = -1 \
	}

int kept_mounts_open(struct kept_mounts *kept, const char *dir);

/* Opens the directory that is kept at path, which gets this mode if it is new. */
int kept_mounts_open_directory(struct kept_mounts *kept, const char *path, mode_t mode);
/* Makes an entry of the directory from, which has the same name, the work that is kept at path. */
int kept_mounts_move_in(struct kept_mounts *kept, int from, const char *path);

/*
 * Leaves a directory or a file at path, as mode says. If a mount is about to cover it, whatever it holds stays
 * work. A link that this run made stays too.
 */
int kept_mounts_provide(struct kept_mounts *kept, int dir, const char *path, mode_t mode, bool is_covered);

/* Clears the way for a link, which the caller then makes. */
int kept_mounts_expect_link(struct kept_mounts *kept, int dir, const char *path);
/* 1 if the caller is to make a generated file at path, where it ends with the run; 0 if it has to be mounted. */
int kept_mounts_expect_file(struct kept_mounts *kept, int dir, const char *path);

int kept_mounts_note(struct kept_mounts *kept, enum made kind, const char *path);
bool kept_mounts_made_link(const struct kept_mounts *kept, const char *path);

/* Removes the mount points that only earlier runs needed. */
int kept_mounts_finish(struct kept_mounts *kept);
void kept_mounts_free(struct kept_mounts *kept);
