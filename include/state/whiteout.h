/*
 * An upper layer as the two engines store it: the only code that knows a whiteout or an opaque directory.
 * Failure is -1 with errno set.
 */
#pragma once

#include <sys/stat.h>

#include "base/strv.h"

enum engine { ENGINE_FUSE, ENGINE_KERNEL };
extern const char *const engine_names[];

enum layer_entry { LAYER_ABSENT, LAYER_WHITEOUT, LAYER_PRESENT };

/* Adds each name that dir has an entry or a whiteout for, sorted, without the engine's own files. */
int layer_list(enum engine engine, int dir, struct strv *names);

/* Returns an enum layer_entry; st_mode is 0 unless the entry is present. A dir of -1 holds nothing. */
int layer_stat(enum engine engine, int dir, const char *name, struct stat *status);

/* 1 if dir, which is parent/name, hides all that lies below it in the project; else 0. */
int layer_is_opaque(enum engine engine, int parent, const char *name, int dir);
int layer_set_opaque(enum engine engine, int dir);
int layer_clear_opaque(enum engine engine, int parent, const char *name, int dir);

/* Whether an extended attribute is one of the engines' marks. */
bool layer_owns_attribute(const char *name);

/* Whether the layer can have an entry or a whiteout of this name. */
bool layer_can_hold(enum engine engine, const char *name);

static inline bool layer_is_whiteout(const struct stat *status)
{
	return S_ISCHR(status->st_mode) && status->st_rdev == 0;
}

/* On the fuse engine: the name that a file of this name is a whiteout for, or NULL. */
const char *layer_whiteout_target(const char *stored);

/* 1 if the layer has an entry or a whiteout for path, or hides it by something above; -1 if that cannot be told. */
int layer_covers(enum engine engine, int upper, const char *path);

/* Succeeds if there is one already. */
int layer_add_whiteout(enum engine engine, int dir, const char *name);

/*
 * On the fuse engine: renames an entry, also a directory onto a whiteout, and with cover leaves a whiteout.
 * Wherever this is cut short, the layer reads as before or as after.
 */
int layer_rename(int from, const char *name, int to, const char *new_name, bool cover);

/* Forgets the name, whatever the layer holds for it, so that the project's entry shows again. */
int layer_remove(enum engine engine, int dir, const char *name);

/*
 * Moves an entry or a whiteout to another layer's directory. A whiteout arrives in a form that both
 * engines read.
 */
int layer_move(enum engine engine, int from, int to, const char *name);

/* Puts a directory in the place of a whiteout, in one step where the file system can. */
int layer_replace(enum engine engine, int from, const char *directory, int to, const char *name);

/*
 * Whether the entry bears the engine's mark of a copy of the project's, as far as can be told of the
 * one at path.
 */
bool layer_was_copied_up(enum engine engine, int dir, const char *name, const char *path);
