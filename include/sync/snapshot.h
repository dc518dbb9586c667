/*
 * Copies the files of a sandbox or a box to a snapshot, and back. A snapshot's regular files are hard links into
 * the store of checkpoints, so its cost follows what has changed since the last. A restore makes copies of them.
 */
#pragma once

#include "sync/checkpoint/store.h"
#include "sync/project.h"

struct snapshot_copy {
	const struct owner *owner;
	struct report *report;
	const char *const *members; /* the names to copy from a box; NULL for a sandbox, whose members are known */
	int from;
	int to;
	struct store *store; /* open, for a copy to a snapshot; else NULL */
};

/*
 * With live, a run may be writing to the source, and the copy is repeated until a pass finds nothing new. Returns 1
 * if it shows one moment, 0 if files kept changing, and -1 with errno set, which is EAGAIN if a sandbox's records
 * did.
 */
int snapshot_copy(struct snapshot_copy copy, bool live);

/*
 * Fills the directory draft. The project is open, and either locked and normalized, or running since start.
 * Returns as snapshot_copy() does.
 */
int snapshot_take(const struct project *project, const struct timespec *start, struct store *store, int draft,
		  struct error *err);

/*
 * The project is locked, open and normalized, and so it is afterwards. What was pending becomes a snapshot. A
 * snapshot of -1 stands for no changes.
 */
int snapshot_restore(struct project *project, int snapshot, bool undoable, struct owner *owner, struct error *err);

/* Opens a project with the snapshot in the place of its sandbox, to be read. The snapshots are locked. */
int snapshot_open(struct project *project, const char *label, struct owner *owner, struct report *report,
		  struct error *err);

/* Frees the stored files of the snapshots that a sandbox or a box, whose directory is owner, no longer has. */
void snapshot_release_files(const struct policy *policy, int owner);
