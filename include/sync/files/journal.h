/*
 * Writes and reads the journal of one sync. It is the directory "journal" in the sandbox, written before the first
 * change so that the next action can finish or roll back. When the sync is done it is renamed to "undo".
 *
 *     phase     one line of fixed length:  PHASE  ENGINE  TAG  WHOLE  DISPOSABLE  TIME APPLIED
 *     steps     the chosen changes:  FLAGS  HOST'S STAT DATA  NEW STAT DATA  PATH \0
 *     old/N     what step N replaced on the host
 *     upper/    the entries that left the layer, and beside it the baseline that they had
 *
 * Failure is -1 with errno set.
 */
#pragma once

#include "sync/files/changes.h"
#include "sync/files/pending.h"

enum phase {
	PHASE_STAGING,    /* the host is as it was, but for temporary names: remove them */
	PHASE_COMMITTING, /* the host is partly changed: roll back */
	PHASE_APPLIED,    /* the host is done: finish */
	PHASE_DISCARDING, /* a --sync-in: finish */
	PHASE_UNDOING,    /* an undo that is putting the host back: finish */
	PHASE_RESTORING,  /* an undo with only the layer left to put back: finish */
};

#define JOURNAL_ACTIVE "journal"
#define JOURNAL_DONE "undo"

struct journal {
	const struct workspace *workspace;
	int dir;
	int old;
	enum phase phase;
	enum engine engine;
	unsigned long tag; /* makes its temporary names unique */
	bool whole;        /* it discards the entire layer */
	bool disposable;   /* too large to keep for undo */
	int64_t applied;   /* when the host was done; a file with a later ctime has been touched since */
	struct changes steps;
	struct changes *borrowed_from; /* the change set that the steps are a part of, or NULL */
};

#define JOURNAL_INIT                 \
	{                            \
		.dir = -1, .old = -1 \
	}

/* Starts a journal whose steps are the chosen changes. It reorders the change set until the journal is freed. */
int journal_begin(struct journal *journal, const struct workspace *workspace, struct changes *changes);

/* Returns 1 if there is a journal of this name, else 0. */
int journal_load(struct journal *journal, const struct workspace *workspace, const char *name);

/*
 * Both flush to disk. Only the first phase that is set needs free space. Even after a failure, journal->phase is
 * what the file says.
 */
int journal_write_steps(const struct journal *journal);
int journal_set_phase(struct journal *journal, enum phase phase);

/* Names that the caller frees: the step's in old/, and its temporary one on the host. */
char *journal_saved_name(const struct journal *journal, const struct change *step);
char *journal_temporary_name(const struct journal *journal, const struct change *step);

/* Removes old/, once the host has no more need of it. */
int journal_drop_saved(struct journal *journal);

/* The first makes the active journal the one that --undo reverses, replacing the last. The second undoes that. */
int journal_keep_for_undo(const struct journal *journal);
int journal_reopen(const struct journal *journal);
/*
 * The files in the upper/ of a copy's journal are links to those of checkpoints. The first marks it as such, and
 * the second gives it files of its own, which can go into a layer.
 */
int journal_mark_as_shared(const struct sandbox *sandbox);
int journal_unshare(const struct journal *journal);

int journal_remove(const struct sandbox *sandbox, const char *name);

/* The trash is what an interrupted journal_remove() has left. */
bool journal_has_trash(const struct sandbox *sandbox);
int journal_empty_trash(const struct sandbox *sandbox);
void journal_free(struct journal *journal);
