/*
 * A running sandbox sees the host's new files for a moment before it has its own back, and may have edited, staged
 * or committed one. This takes the host's part out of the edits, and notes such a commit in the position.
 */
#pragma once

#include "sync/git/behind_layer.h"

/* Fills moved, which leads from the host's index to the commit that it left. Returns 1 if it rewrote a file, else
 * 0. */
int behind_settle(const struct own_checkout *self, struct index_diff *moved);

/* Whether git inside took an entry from the host's new checkout. */
bool behind_settle_is_from_host(const struct own_checkout *self, const struct index_diff *moved,
				const struct index_diff_entry *entry);
