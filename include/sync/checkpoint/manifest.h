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
	ENTRY_COVERED = 'C',  /* the host's entry, which something above hides */
	ENTRY_LEFT_OUT = 'I', /* it is ignored or too deep, and only its type is known */
	ENTRY_RECORD = 'R',   /* a file beside the layer; its path is relative to the sandbox's directory */
	ENTRY_LAYER = 'L',    /* on disk, starts a layer; its ctime is the start and its mtime the time */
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
};

struct checkpoint {
	struct manifest files;
	struct manifest git; /* of the layer over a git directory outside the project */
};

void manifest_free(struct manifest *manifest);

/* Both return -1 with errno set on failure, which is EBADMSG for a damaged file. */
int checkpoint_save(const struct checkpoint *checkpoint, int dir, const char *name);
int checkpoint_load(struct checkpoint *checkpoint, int dir, const char *name);

void checkpoint_free(struct checkpoint *checkpoint);
