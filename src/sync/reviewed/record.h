/*
 * Reads the record of what a review showed. It has seven fields for each item, which end in NUL:
 *
 *     KEY  VALUE  STAT DATA  DIGEST  CONFLICT  MAY VANISH  MAY BE IGNORED
 *
 * A record vouches only for the items that it holds, so one that is damaged or cannot be read vouches for less.
 */
#pragma once

#include "sync/reviewed/digests.h"
#include "sync/reviewed/items.h"

/* They point into the record. */
struct seen_item {
	const char *key; /* first, for compare_strings() */
	const char *value;
	const char *stamp;    /* a file's stat data; "" if its contents could change without that */
	const char *digest;   /* "" if the review did not read the file */
	const char *conflict; /* the stat data of the host's file, which --force would overwrite; or "" */
	bool may_vanish;      /* a sync has taken it, or has left it for the user to settle on the host */
	bool may_be_ignored;  /* the review took in ignored paths */
};

struct review_record {
	struct buf text;
	VEC(struct seen_item) seen; /* sorted */
};

/* name is one of state/reviews.h. Returns whether there has been such a review. */
bool review_record_load(struct review_record *record, const struct project *project, const char *name);
const struct seen_item *review_record_find(const struct review_record *record, const char *key);
/* Whether the review showed the item as it is now. It reads a file only if its stat data does not tell. */
bool review_record_covers(const struct review_record *record, const struct review_item *item,
			  struct digests *digests);
void review_record_free(struct review_record *record);

void seen_item_format(const struct seen_item *seen, struct buf *out);
/* Whether the action's paths and patterns leave it out. */
bool seen_item_is_left_out(const struct seen_item *seen, const struct project *project);
/* The caller frees these. */
char *review_stamp_of(const struct change *change);
char *review_stamp_of_conflict(const struct review_item *item);
