/*
 * The copies of one changed file that a diff or merge tool works on. They lie alone in a new directory, below
 * edits/SANDBOX in the state directory, so they outlast a crash and the sandbox. Each is a plain file whose name
 * starts with its side, so nothing that a sandbox named can be a tool's option, settings or project. The directory
 * also has each side's original, by which an edit is told, and is locked while it is in use.
 */
#pragma once

#include "base/sys/report.h"
#include "sync/files/pending.h"

enum copy { COPY_HOST, COPY_SANDBOX, COPY_BASE, COPY_MERGED, COPY_COUNT };

struct copies {
	int dir;
	char *path;    /* of that directory */
	char *file;    /* the changed file, in its layer */
	char *version; /* copies_version() of the layer's entry when they were made */
};

#define COPIES_INIT       \
	{                 \
		.dir = -1 \
	}

/* sides has the contents of each copy, or NULL where there is to be none. */
int copies_make(struct copies *copies, const struct user *user, const struct pending *layer,
		const struct change *change, const struct buf *const sides[COPY_COUNT], struct error *err);

/* Adds the directories of the copies that earlier actions have left for this layer. */
void copies_list(const struct user *user, const struct pending *layer, struct strv *paths);
/* Opens one of those. False if it is in use, or has been handed to the user. */
bool copies_open(struct copies *copies, const char *path);

/* The caller frees these two. */
char *copies_version(const struct stat_data *entry);
char *copies_path(const struct copies *copies, enum copy side);

/* Read a copy as it is now, and as it was made. Failure is -1 with errno set. */
int copies_read(const struct copies *copies, enum copy side, struct buf *out);
int copies_read_original(const struct copies *copies, enum copy side, struct buf *out);
bool copies_are_for_merge(const struct copies *copies);
bool copies_is_edited(const struct copies *copies, enum copy side);
/* Once an edit has been put to use: the copy counts as unedited from now on. */
void copies_forget_edit(const struct copies *copies, enum copy side);

/* Gives a merge's result, just applied, to the sync's undo store, if there is one. Failure is -1 with errno set. */
int copies_keep_for_undo(const struct copies *copies, const struct pending *layer);
/* Before an undo takes such results off the host: names them to the user, and keeps them for good. */
int copies_rescue_from_undo(const struct user *user, const struct pending *layer, struct report *report,
			    struct error *err);

/*
 * Deletes the copies, unless one is edited or another file has been saved beside them. Those are named to the user,
 * and stay for good. Returns if a copy was edited.
 */
bool copies_finish(const struct copies *copies, struct report *report);
void copies_free(struct copies *copies);
