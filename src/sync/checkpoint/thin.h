/* Keeps a store within its limit: drops checkpoints, the older the more, and the contents that only they had. */
#pragma once

#include "config/policy.h"
#include "sync/checkpoint/store.h"

/* In the store: the checkpoint that the latest copy was made from, and the start of the names of reviews' own. */
#define LATEST "latest"
#define REVIEWED "reviewed-"

/* What the store may take in all, in bytes; 0 if automatic checkpoints are off. */
int64_t thin_limit(const struct policy *policy);

/* How many more bytes the store may take without coming near the disk's reserve. It may be negative. */
int64_t thin_room(const struct store *store, const struct policy *policy);

/*
 * Reading every manifest takes time, so it does nothing until enough has been stored since the last time. The
 * newest checkpoint stays, as do those that a review or an action under way needs. Snapshots and what
 * restores have replaced stay too, and do not count. The second does it in any case, and also takes the directory
 * of a box.
 */
void thin_if_due(const struct store *store, const struct policy *policy, int sandbox);
void thin_now(const struct store *store, const struct policy *policy, int sandbox);
