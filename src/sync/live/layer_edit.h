/*
 * Changes what a layer shows, one path at a time: through its mount while a run has it, and otherwise directly.
 *
 * The sandbox is never paused, so it may write to a file between the look at it and the change. A file therefore
 * leaves by a rename, and is looked at again where it has landed. Failure is -1 with errno set, which is EBUSY if
 * the sandbox is using the file.
 */
#pragma once

#include "base/sys/tree.h"
#include "sync/files/copy.h"
#include "sync/files/pending.h"

struct layer_edit {
	const struct workspace *workspace; /* of the sandbox itself; borrowed */
	int mount;                         /* borrowed; -1 if the layer is not mounted */
	bool sees_writers;                 /* as in struct store */
	int staging;                       /* STAGING_DIR, once it is needed */
};

/* Clears what an interrupted edit has left. */
struct layer_edit layer_edit_begin(const struct workspace *workspace, int mount, bool sees_writers);

/* seen is the layer's file that is to be replaced; its mode is 0 if the layer has none. */
int layer_edit_put(struct layer_edit *edit, const char *path, const struct copy_source *source,
		   const struct stat_data *seen, struct stat_data *made);
int layer_edit_remove_file(struct layer_edit *edit, const char *path, const struct stat_data *seen);

/* Saves a version that has no place in the layer in the sandbox's directory "displaced", and says so. */
int layer_edit_set_aside(const struct layer_edit *edit, const char *path, struct dir_entry version);

/* Makes a directory; or, unless it has to be new, gives the one that is there this mode. */
int layer_edit_directory(struct layer_edit *edit, const char *path, mode_t mode, bool is_new);
/* Fails unless it is empty. */
int layer_edit_remove_directory(struct layer_edit *edit, const char *path);

void layer_edit_free(struct layer_edit *edit);
