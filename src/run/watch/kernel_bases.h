/*
 * Records bases on the kernel engine, which has no hook for a copy-up. The upper layer is watched, and the host's
 * version of each entry that arrives there is its base if the sandbox can only have had that one: it has stood
 * since before the run, or the overlay has shown it and the sandbox has read it, or has only added to it. Any other
 * may have raced the host, and gets no base.
 */
#pragma once

#include "run/watch/dir_watch.h"
#include "run/watch/invalidate.h"
#include "sync/files/base_log.h"

/* An entry that has come to the layer, or left it. */
struct arrival {
	char *path;
	uint64_t event;  /* the number of the event for it or its directory; 0 if it came before the watch */
	char *source;    /* if it was renamed: its path before */
	bool is_covered; /* the host has it in a directory that the layer hides */
};

struct kernel_bases {
	/* Borrowed. */
	struct dir_watches *watches;
	struct invalidator *invalidator;

	int dir; /* the sandbox's; -1 if nothing is to be recorded */
	int upper;
	struct base_log log;
	VEC(struct arrival) arrivals;
	size_t next;
	uint64_t events;
	char *moved_from;    /* if the latest event in the layer was the first of a rename */
	struct set read;     /* the first read inside of each file since the host last changed it */
	struct set moved_in; /* the directories that the host has moved into place, with files of any age */
	struct set recorded; /* the paths that need no further record */
};

struct kernel_bases kernel_bases_open(struct dir_watches *watches, struct invalidator *invalidator);

/* Looks for what has arrived without an event: after the first scan of the host's tree, and after lost events. */
void kernel_bases_search(struct kernel_bases *bases);

/* Takes every event. */
void kernel_bases_on_event(struct kernel_bases *bases, enum watched_tree tree, const char *path, uint32_t mask);

/* Listens for reads of the files that the invalidator has brought to show. */
void kernel_bases_expect_reads(struct kernel_bases *bases);

/*
 * Records some of the waiting arrivals, and returns whether any are left. It calls read_events after it has read
 * the host's version, which must hand on the waiting events, so that a change in between is known.
 */
bool kernel_bases_record(struct kernel_bases *bases, void (*read_events)(void *context), void *context);
void kernel_bases_free(struct kernel_bases *bases);
