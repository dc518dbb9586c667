/*
 * Applies and reverts the changes of one sync to the host's refs, HEADs, stashes and indexes. They are saved as the
 * file "ledger" in its journal, where each entry is six fields that end in NUL:
 *
 *     KIND  GIT DIRECTORY  WORK TREE  NAME  OLD  NEW
 *
 * Refs move by compare-and-swap, through git and under its locks. "" stands for a ref or entry that does not exist.
 */
#pragma once

#include "sync/git/command.h"

enum ref_transaction_kind {
	TRANSACTION_REF,
	TRANSACTION_IDLE_BRANCH, /* one that no work tree has checked out */
	TRANSACTION_HEAD,        /* a value is a branch's full name, or an id */
	TRANSACTION_STASH,       /* the name is the stash's message */
	TRANSACTION_INDEX,       /* the name is a path, the values as in sync/git/index.h */
};

struct ref_transaction {
	struct strv fields;
};

/* old and new may be NULL. */
void ref_transaction_add(struct ref_transaction *transaction, enum ref_transaction_kind kind, const struct git *git,
			 const char *name, const char *old, const char *new);

bool ref_transaction_moves(const struct ref_transaction *transaction, const struct git *git, const char *name);

/* A directory with no saved transaction has an empty one. Both return -1 with errno set on failure. */
int ref_transaction_save(const struct ref_transaction *transaction, int dir);
int ref_transaction_load(struct ref_transaction *transaction, int dir);
void ref_transaction_free(struct ref_transaction *transaction);

int ref_transaction_apply(const struct ref_transaction *transaction, struct error *err);

/* Refreshes the index once the files are in place. A failure is harmless, since git status does the same. */
void ref_transaction_refresh(const struct ref_transaction *transaction);
/* Reverses what was applied and has not changed since. It can be repeated. */
int ref_transaction_revert(const struct ref_transaction *transaction, struct error *err);

/*
 * Fails if the host has since moved a checked-out branch that the transaction moved, since its files would not
 * match; or if an index is locked.
 */
int ref_transaction_check_revert(const struct ref_transaction *transaction, struct error *err);

/* The message of the reflog entries that ref_transaction_revert() leaves. */
#define TRANSACTION_REVERTED "agentwrap: undo"

/* Returns 1 if the ref's latest move was the undo of a sync, else 0. */
int ref_transaction_was_reverted(const struct git *git, const char *ref, struct error *err);
