/* Finds the refs and stashes that a sandbox made, moved or deleted, as opposed to those that it merely copied. */
#pragma once

#include "base/error.h"
#include "sync/git/ref_bases.h"

struct repository;

/* In the lists of sync/git/refs.h, the value of a ref that the sandbox deleted. */
#define REF_DELETED "-"

struct changed_refs {
	bool uses_reftable; /* only git can read the refs, so own and stash are not filled in */
	struct host_refs host;
	struct strv bases; /* as in sync/git/ref_bases.h, plus the host's present values */
	struct strv own;
	struct strv stash; /* the log: the host's entries, then the sandbox's */
};

/* Fills in repository->refs. */
int changed_refs_read(struct repository *repository, struct error *err);

/* Whether the host's ref, now at value or with NULL missing, is as it was when the sandbox changed its own. */
bool changed_refs_host_is_unchanged(const struct repository *repository, const char *name, const char *value);

/* Adds the host's refs with the sandbox's changes made to them. */
void changed_refs_merge(const struct changed_refs *refs, struct strv *merged);

/*
 * Under the lock: leaves only these refs in the layer, as loose refs, so that the sandbox sees the host's value of
 * every other; and records their bases. Normalize the layer afterwards.
 */
int changed_refs_isolate(const struct repository *repository, const struct strv *kept, struct error *err);
void changed_refs_free(struct changed_refs *refs);
