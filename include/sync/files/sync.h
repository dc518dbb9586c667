/*
 * Applies, discards and undoes pending changes, each under a journal and under the sandbox's lock. If one is
 * interrupted at any point, sync_recover() finishes it or rolls it back.
 */
#pragma once

#include "sync/files/changes.h"
#include "sync/files/pending.h"
#include "sync/git/ref_transaction.h"

struct sync_request {
	struct changes *changes;                   /* only the chosen ones are applied or discarded */
	const struct ref_transaction *transaction; /* what happens to repositories along with them, or NULL */
	bool whole;                                /* discard the entire layer, whatever changes lists */
	const struct strv *reset; /* what else a discard removes (sync/files/reset_entries.h), or NULL */
	bool disposable;          /* keep nothing for undo */
};

/* How many bytes undo would have to keep of the chosen changes. */
int64_t sync_undo_size(const struct changes *changes, bool applying);

/* On failure the host is as it was and everything is still pending, unless the error says otherwise. */
int sync_apply(const struct workspace *workspace, const struct sync_request *sync, struct error *err);
int sync_discard(const struct workspace *workspace, const struct sync_request *sync, struct error *err);

/* Deletes the whole layer, the paths in reset, and what was kept for undo. It needs no free space. */
int sync_erase(const struct workspace *workspace, const struct strv *reset, struct error *err);

/* Removes the paths in reset as a part of the latest sync, whose undo then brings them back too. */
int sync_reset_later(const struct workspace *workspace, const struct strv *reset, struct error *err);

/* The paths that an undo would bring back. Returns as journal_load() does. */
int sync_list_undo(const struct workspace *workspace, struct changes *steps);

struct sync_undo_result {
	bool found;
	char *obstacle;       /* why nothing was done, or NULL */
	bool was_applied;     /* it was a --sync-out */
	struct changes steps; /* conflict marks a path that the host has changed since, and keeps */
	size_t superseded;    /* entries for which the sandbox has a newer version */
};

int sync_undo(const struct workspace *workspace, bool dry_run, struct sync_undo_result *result, struct error *err);
void sync_undo_result_free(struct sync_undo_result *result);

bool sync_can_undo(const struct sandbox *sandbox);
bool sync_was_cut_short(const struct sandbox *sandbox);
int sync_recover(const struct workspace *workspace, struct error *err);
