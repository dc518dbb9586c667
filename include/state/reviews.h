/*
 * Where the records of a sandbox's reviews lie: in "reviews" at the top of the state, under the name of its
 * directory. They cannot lie in that directory, since fuse-overlayfs can write there. Failure is -1 with errno set.
 */
#pragma once

#include <stdint.h>

#include "state/sandbox.h"

/* The held changes and the commits that the latest review showed, and all that the latest on a terminal did. */
#define REVIEW_LATEST "latest"
#define REVIEW_ON_TERMINAL "terminal"
/* The digests of the changed files, which are only a cache. */
#define REVIEW_DIGESTS "digests"

/* False only if it is certain that there is none. */
bool reviews_have(const struct sandbox *sandbox, const char *name);
/* When the latest review was, in nanoseconds by the clock that stamps files; 0 if that cannot be told. */
int64_t reviews_latest_time(const struct sandbox *sandbox);
/* For a review that showed the same as the one before. */
int reviews_touch(const struct sandbox *sandbox, const char *name);
int reviews_read(const struct sandbox *sandbox, const char *name, struct buf *out);
/* If the contents find no room, the record is left as it was; one that did not exist is left empty. */
int reviews_write(const struct sandbox *sandbox, const char *name, const void *data, size_t len);

void reviews_forget(const struct sandbox *sandbox, const char *name);

/* After a sync that leaves nothing pending: puts both records where only the undo of that sync finds them. */
void reviews_set_aside(const struct sandbox *sandbox);
/* After that undo: brings back each that no later review has replaced. */
void reviews_bring_back(const struct sandbox *sandbox);
/* After a sync that has taken that one's place as the one to undo. */
void reviews_drop_set_aside(const struct sandbox *sandbox);

/* Gives them to the sandbox whose directory this one's is about to become. */
int reviews_move(const struct sandbox *from, const struct sandbox *to);
void reviews_remove(const struct sandbox *sandbox);
