/*
 * A checkpoint lies on the project as that was then. This makes it one that shows the same files on the project as
 * later syncs have left it: it gets the versions that they replaced, and each base gets what they changed. What the
 * user has changed is in no base, and so is merged or is a conflict.
 */
#pragma once

#include "sync/checkpoint/store.h"
#include "sync/files/pending.h"

enum later_syncs { SYNCS_NONE, SYNCS_ON_RECORD, SYNCS_FORGOTTEN };

/*
 * The store is that of the workspace's sandbox, and files is the layer of its checkpoint with this number. A
 * version that cannot be had becomes an ENTRY_TOO_LARGE.
 */
enum later_syncs before_syncs(const struct workspace *workspace, struct store *store, int64_t number,
			      struct manifest *files);
