/*
 * A checkpoint lists what a project's layers held at one moment. The contents lie in the store
 * (sync/checkpoint/store.h). On disk each entry is the letter of its kind and two records in the baseline's format:
 * one with its stat data, key and path, and one with its base, which is empty if it has none.
 */
#pragma once

#include "sync/files/baseline.h"

enum entry_kind {
	ENTRY_FILE = 'F',       /* or a link, a fifo or a socket */
	ENTRY_UNFINISHED = 'U', /* a file that was open for writing */
	ENTRY_DIRECTORY = 'D',
	ENTRY_OPAQUE = 'O', /* a directory that hides all of the host's */
	ENTRY_WHITEOUT = 'W',
	ENTRY_COVERED = 'C',   /* the host's entry, which something above hides */
	ENTRY_LEFT_OUT = 'I',  /* it is ignored or too deep, and only its type is known */
	ENTRY_TOO_LARGE = 'S', /* a file that an automatic checkpoint has left out for its size */
	ENTRY_HIDDEN = 'H',    /* on disk, one of the patterns */
	ENTRY_RECORD = 'R',    /* a file beside the layer; its path is relative to the sandbox's directory */
	ENTRY_LAYER = 'L',     /* on disk, starts a layer; its ctime is the start and its mtime the time */
};

struct manifest_entry {
	char *path;
	enum entry_kind kind;
	struct stat_data stat; /* of the layer's entry; zeroed for a deletion */
	struct digest key;     /* of the contents in the store; or empty */
	struct base base;      /* there is one if recorded is set */
};

NAMED_VEC(manifest_entries, struct manifest_entry);

struct manifest {
	int64_t time;                    /* by the clock that stamps files; 0 if there is no such layer */
	int64_t start;                   /* of the run that was going on; or 0 */
	struct manifest_entries entries; /* in path_compare() order */
	struct manifest_entries records;
	struct strv hidden; /* the patterns of --hide, whose paths are not listed */
};

struct checkpoint {
	struct manifest files;
	struct manifest git; /* of the layer over a git directory outside the project */
};

static inline bool entry_is_left_out(const struct manifest_entry *entry)
{
	return entry->kind == ENTRY_LEFT_OUT || entry->kind == ENTRY_TOO_LARGE;
}

/* NULL if the path has none. */
const struct manifest_entry *manifest_find(const struct manifest *manifest, const char *path);

/* A path of either of two manifests, with the entry that each has for it, or NULL. */
struct manifest_pair {
	const char *path;
	const struct manifest_entry *old;
	const struct manifest_entry *new;
	size_t next_old;
	size_t next_new;
};

/* Moves a pair, which is zeroed at first, to the next path. Returns false after the last. */
bool manifest_next_pair(const struct manifest *old, const struct manifest *new, struct manifest_pair *pair);

void manifest_free(struct manifest *manifest);

/* The two halves of the next two, for fields that end in NUL. */
void checkpoint_format(const struct checkpoint *checkpoint, struct buf *out);
int checkpoint_parse(struct checkpoint *checkpoint, const struct strv *fields);

/* Both return -1 with errno set on failure, which is EBADMSG for a damaged file. */
int checkpoint_save(const struct checkpoint *checkpoint, int dir, const char *name);
int checkpoint_load(struct checkpoint *checkpoint, int dir, const char *name);

void checkpoint_free(struct checkpoint *checkpoint);
