/*
 * The checkpoints that a user can go back to, in a store that is open. The file N holds only what differs from a
 * whole manifest, which several of them share by the hard link N.whole. Failure is -1 with errno set.
 */
#pragma once

#include "config/policy.h"
#include "sync/checkpoint/store.h"

NAMED_VEC(numbers, int64_t);

/* The oldest first. */
void numbered_list(const struct store *store, struct numbers *numbers);
void numbers_free(struct numbers *numbers);

/* Returns its number, which no other checkpoint of the sandbox has had. */
int64_t numbered_save(const struct store *store, const struct checkpoint *checkpoint);
int numbered_load(const struct store *store, int64_t number, struct checkpoint *checkpoint);

/* When it was taken, in nanoseconds. */
int64_t numbered_time(const struct store *store, int64_t number);

/* The space that its files take, with its share of the whole manifest. */
int64_t numbered_size(const struct store *store, int64_t number);
void numbered_remove(const struct store *store, int64_t number);

/* One that has what a restore replaced may be the only copy of that, so it is never thinned out. */
int numbered_mark_displaced(const struct store *store, int64_t number);
bool numbered_is_displaced(const struct store *store, int64_t number);

/* Loads the one that a label such as @3 or @10m names, and returns its number. owner is the sandbox's label. */
int64_t numbered_find(const struct store *store, const char *label, const char *owner,
		      struct checkpoint *checkpoint, struct error *err);

/* The numbers that the store keeps beside its checkpoints. Each is 0 at first. */
#define COUNT_NEWEST "newest.count"
#define COUNT_CHECKED "checked.count" /* when the layers were last at rest and as the newest has them */
#define COUNT_KEPT "kept.count"       /* the bytes that were left by the latest thinning */
#define COUNT_ADDED "added.count"     /* and those stored since */

int64_t count_read(const struct store *store, const char *name);
int count_write(const struct store *store, const char *name, int64_t value);
