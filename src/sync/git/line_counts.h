/* Compares two edits of a text by how many of each line they add or remove. Line endings do not count. Pure. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

struct edit {
	const struct buf *old;
	const struct buf *new;
};

/* Whether whole adds each line that part adds; and with_removals, also removes each line that part removes. */
bool line_counts_cover(struct edit whole, struct edit part, bool with_removals);
