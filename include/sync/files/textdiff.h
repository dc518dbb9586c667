/* Line diffs and merges of text in memory. libgit2 does them, and is loaded on first use to keep start-up fast. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/vec.h"

/*
 * libgit2 takes about 75 bytes a line, and more than linear time where lines repeat. A text with more lines than
 * this gets one hunk from its first difference to its last, and is never merged.
 */
enum { LINE_COUNT_LIMIT = 250000 };

struct hunk {
	int old_start;
	int old_lines;
	int new_start;
	int new_lines;
	struct buf body; /* as in a unified diff, below the @@ line */
	char *heading;   /* what git puts at the end of that line, such as the enclosing function; or NULL */
};

struct hunks {
	struct hunk *items;
	size_t len;
	size_t capacity;
	size_t added;
	size_t removed;
};

int textdiff_compare(const struct buf *old, const struct buf *new, struct hunks *hunks, struct error *err);
void hunks_free(struct hunks *hunks);

/* Whether it has unchanged lines between changed ones. The hunk must hold no NUL. */
bool textdiff_can_split(const struct hunk *hunk);

/* Cuts a hunk in two at the first such lines. False if it has none. */
bool textdiff_split(struct hunks *hunks, size_t index);

/* For two diffs from the same text: whether the first keeps a whole run of lines that the second removes. */
bool textdiff_keeps_removed(const struct hunks *first, const struct hunks *second);

/* Appends old with those of its hunks applied whose place in chosen is true. */
void textdiff_apply(const struct buf *old, const struct hunks *hunks, const bool *chosen, struct buf *out);

/* Returns 1 and the merged text if the two sides edited separate lines, else 0. */
int textdiff_merge(const struct buf *base, const struct buf *host, const struct buf *ours, struct buf *out,
		   struct error *err);

enum at_conflict { CONFLICT_FAILS, CONFLICT_TAKES_SANDBOX, CONFLICT_IS_MARKED };

/* The same with a choice of what becomes of the lines that both edited. */
int textdiff_merge_with(enum at_conflict choice, const struct buf *base, const struct buf *host,
			const struct buf *ours, struct buf *out, struct error *err);

/* Whether a merge of two texts has conflict markers, other than those that the texts had themselves. */
bool textdiff_has_markers(const struct buf *merged, const struct buf *host, const struct buf *ours);
