/*
 * Records in the store what a sync, or the undo of one, does to the project. A checkpoint lists only the layer, so
 * going back past a sync takes the versions that this replaced (sync/checkpoint/before_syncs.h).
 *
 * A record is a manifest. Each entry is what the host had at a path, and its base is what the host was left with.
 * The directories above those paths are listed too. A failure to record fails no sync, and a later restore tells.
 */
#pragma once

#include "sync/checkpoint/store.h"
#include "sync/project.h"

struct applied {
	const struct project *project;
	bool is_undo;
	int64_t checkpoint; /* the newest; 0 if nothing is being recorded */
	char *name;
	struct checkpoint record;
};

/* Before the host changes. If the action is killed, the bases stay unknown, which makes conflicts of them. */
void applied_begin(struct applied *applied, const struct changes *steps);
/* After it, also if it has failed. */
void applied_end(struct applied *applied, const struct changes *steps);
void applied_free(struct applied *applied);

/* Stores the contents of a base. Without them, what would have been merged is a conflict. */
void applied_keep_base(struct store *store, const struct buf *text, const struct digest *digest);

/* Adds the names of the records, the oldest first. */
void applied_list(const struct store *store, struct strv *names);

/* The number of the checkpoint that was the newest when this record was made. */
int64_t applied_after(const char *name);

/* Removes a record that some checkpoint may still need. */
void applied_forget(const struct store *store, const char *name);
/* Whether a sync since this checkpoint has no record. */
bool applied_is_forgotten(const struct store *store, int64_t number);
