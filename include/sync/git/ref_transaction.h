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

enum ledger_kind {
	LEDGER_REF,
	LEDGER_IDLE_BRANCH, /* one that no work tree has checked out */
	LEDGER_HEAD,        /* a value is a branch's full name, or an id */
	LEDGER_STASH,       /* the name is the stash's message */
	LEDGER_INDEX,       /* the name is a path, the values as in sync/git/index.h */
};

struct ledger {
	struct strv fields;
};

/* old and new may be NULL. */
void ledger_add(struct ledger *ledger, enum ledger_kind kind, const struct git *git, const char *name,
		const char *old, const char *new);

bool ledger_moves(const struct ledger *ledger, const struct git *git, const char *name);

/* A directory with no ledger has an empty one. Both return -1 with errno set on failure. */
int ledger_save(const struct ledger *ledger, int dir);
int ledger_load(struct ledger *ledger, int dir);
void ledger_free(struct ledger *ledger);

int ledger_apply(const struct ledger *ledger, struct error *err);

/* Once the files have followed. It is a courtesy, which the user's next git status would do as well. */
void ledger_refresh(const struct ledger *ledger);
/* Reverses what was applied and has not changed since. It can be repeated. */
int ledger_revert(const struct ledger *ledger, struct error *err);

/*
 * Fails if the host has built on a checked-out branch that the ledger moved, so that reverting would
 * split the two.
 */
int ledger_check_revert(const struct ledger *ledger, struct error *err);

/* The message of the reflog entries that ledger_revert() leaves. */
#define LEDGER_REVERTED "agentwrap: undo"
