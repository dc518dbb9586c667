/*
 * The directory "checkpoints" in a sandbox, with a file for each checkpoint, and in "files" the contents that they
 * name. A file of a layer is stored under a hash of its stat data, so one that has not changed is not read again,
 * and it shares its blocks where the file system can. Nothing writes to a stored file, which has the mode and the
 * times of its original and may be linked into a copy of the layer. Failure is -1 with errno set.
 */
#pragma once

#include "base/sys/dac_override.h"
#include "state/whiteout.h"
#include "sync/checkpoint/manifest.h"

#define CHECKPOINTS "checkpoints"

struct store {
	int dir; /* locked for as long as it is open */
	int files;
	bool sees_writers; /* file_is_being_written() works on this file system */
	int64_t added;     /* the space that store_add() has taken since the store was last counted */
};

#define STORE_INIT     \
	{              \
		-1, -1 \
	}

/* Creates it if need be, and waits for its lock. */
int store_open(struct store *store, int sandbox);

/* Lets others in. The files that a saved checkpoint names can still be read. */
void store_unlock(struct store *store);

/* Whether it has the version of a file that this stat data stands for. */
bool store_has_version(const struct store *store, const struct stat_data *stat);

/*
 * Stores dir/name, which a sandbox may be changing, and gives the entry the stat data and the key of that version.
 * Returns 1 if it is whole, and 0 if it was being written.
 */
int store_add(struct store *store, const struct owner *owner, int dir, const char *name,
	      struct manifest_entry *entry);

/* Fills the empty directory dir with a layer, its baseline and its records. */
int store_write_layer(const struct store *store, const struct manifest *manifest, enum engine engine, int dir);

bool store_has_files(const struct store *store, const struct checkpoint *checkpoint);

/* Adds the names of the contents that the checkpoint needs. */
void store_list_keys(const struct checkpoint *checkpoint, struct strv *keys);

/* Gives the store those contents, from another. */
int store_link_files(const struct store *store, const struct store *from, const struct checkpoint *checkpoint);

/* The space that an entry of this size is counted as. */
static inline int64_t store_space_for(int64_t size)
{
	enum { BLOCK = 4096 };
	return size > INT64_MAX >> 24 ? INT64_MAX >> 24 : (size / BLOCK + 1) * BLOCK;
}

void store_free(struct store *store);
