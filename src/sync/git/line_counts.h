/* Compares two edits of a text by the lines that they add, remove or move. Line endings do not count. Pure. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

struct edit {
	const struct buf *old;
	const struct buf *new;
};

/*
 * Whether whole adds each line that part adds, and shows the order in which part leaves them. With with_removals,
 * it must also remove each line that part removes, and show the order that part starts from.
 */
bool line_counts_cover(struct edit whole, struct edit part, bool with_removals);
