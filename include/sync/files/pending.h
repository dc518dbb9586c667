/* One layer over one host directory, with the changes found in it. It must not move once it is open. */
#pragma once

#include "sync/files/changes.h"
#include "sync/files/workspace.h"

struct pending {
	struct sandbox sandbox;
	struct workspace workspace;
	struct changes changes;
};

#define PENDING_INIT                                                 \
	{                                                            \
		.sandbox = SANDBOX_INIT, .workspace = WORKSPACE_INIT \
	}

/* Whether a crash or a run has left anything for pending_normalize() to do. */
bool pending_needs_normalizing(const struct pending *pending);

/* Under the lock: recovers from a sync that was cut short, then brings the layer to rest. */
int pending_normalize(struct pending *pending, struct error *err);
/* For a run that is to see the layer, and leave it as it is. */
int pending_copy_to_throwaway(const struct pending *pending, struct error *err);

void pending_free(struct pending *pending);
