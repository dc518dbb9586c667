/* One layer over one host directory, with the changes found in it. It must not move once it is open. */
#pragma once

#include "base/sys/override_modes.h"
#include "base/sys/report.h"
#include "state/sandbox.h"
#include "sync/files/changes.h"

struct workspace {
	/* Borrowed. */
	struct sandbox *sandbox;
	const struct owner *owner;
	struct report *report;

	int project;
	int upper; /* -1 if there is no sandbox */
};

#define WORKSPACE_INIT                     \
	{                                  \
		.project = -1, .upper = -1 \
	}

int workspace_open(struct workspace *workspace, struct sandbox *sandbox, const struct owner *owner,
		   struct report *report, struct error *err);
void workspace_free(struct workspace *workspace);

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
