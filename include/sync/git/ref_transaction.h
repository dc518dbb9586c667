/*
 * What one sync does to the host's repositories, kept as "ledger" in its journal so that it can be reversed. Each
 * entry is six fields that end in NUL:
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

/* A directory with no ledger has an empty one. Both return -1 with errno set on failure. */
int ref_transaction_save(const struct ref_transaction *transaction, int dir);
int ref_transaction_load(struct ref_transaction *transaction, int dir);
void ref_transaction_free(struct ref_transaction *transaction);

int ref_transaction_apply(const struct ref_transaction *transaction, struct error *err);

/* Once the files have followed. It is a courtesy, which the user's next git status would do as well. */
void ref_transaction_refresh(const struct ref_transaction *transaction);
/* Reverses what was applied and has not changed since. It can be repeated. */
int ref_transaction_revert(const struct ref_transaction *transaction, struct error *err);

/*
 * Fails if the host has built on a checked-out branch that the ledger moved, so that reverting would
 * split the two.
 */
int ref_transaction_check_revert(const struct ref_transaction *transaction, struct error *err);

/* The message of the reflog entries that ref_transaction_revert() leaves. */
#define TRANSACTION_REVERTED "agentwrap: undo"
