/*
 * Gives a sandbox a copy of git's HEAD as soon as it has written anything. The copy is no change, and follows the
 * host's like any file that was only touched (run/watch/catch_up.h). But it does so only once that is decided, so a
 * commit right after the host's switch is still made on the sandbox's branch.
 */
#pragma once

#include "run/watch/dir_watch.h"
#include "run/watch/invalidate.h"
#include "sync/project.h"

struct head_copy {
	/* Borrowed. */
	struct dir_watches *watches;
	const struct invalidator *invalidator;
	int upper;

	char *path;  /* in the overlay; NULL if no copy is needed any more */
	bool is_due; /* at once, since the project's files lie in another layer */
};

/* project is the one whose git directory the overlay holds, or NULL. */
struct head_copy head_copy_open(const struct project *project, struct dir_watches *watches,
				const struct invalidator *invalidator, int upper);

/* After any event. May wait for the overlay's daemon. */
void head_copy_work(struct head_copy *self);
void head_copy_free(struct head_copy *self);
