/* Applies the shipped list to pending files. */
#pragma once

#include "sync/files/pending.h"
#include "sync/git/blobs.h"
#include "sync/held/list.h"

struct listed {
	const struct held_list *list; /* borrowed, like files */
	struct pending *files;
	struct cursor upper;
	struct cursor host;
	char *clone; /* the latest directory that was taken for a clone, and its index if it is one */
	struct buf clone_index;
	struct object_id clone_id; /* any of its ids, which tells its kind of hash */
};

struct listed listed_for(const struct held_list *list, struct pending *files);
void listed_free(struct listed *listed);

/* Whether the row that a path of the project matches, if any, counts in that place. */
bool listed_row_applies(const struct pending *files, const struct held_row *row, const char *path);

/* Marks a change to something other than a directory, by what its path has from start on. */
void listed_mark(struct listed *listed, struct change *change, size_t start);
