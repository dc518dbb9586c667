/* Opens one layer and the host directory below it, and holds the changes that are pending in it. */
#pragma once

#include "base/sys/dac_override.h"
#include "base/sys/report.h"
#include "state/sandbox.h"
#include "sync/files/changes.h"
#include "sync/git/gitdir_location.h"

/* What it takes, besides the layer and the project, to tell which files git ignores. */
struct ignoring {
	/* Borrowed. */
	const char *home;
	const struct gitdir_location *location; /* of the work tree that holds the project */
	const struct workspace *git;            /* the layer over a git directory outside the project; or NULL */

	struct strv taken; /* sorted; the ignored paths that count like any other, as those that the user names */
	struct indexes *cache; /* those of that work tree, as the latest walk read them; NULL to keep none */
};

/* The two directories that are compared, with what is needed to read them and to report progress. */
struct workspace {
	/* Borrowed. */
	struct sandbox *sandbox;
	const struct owner *owner;
	struct report *report;

	int project;
	int upper; /* -1 if there is no sandbox */

	const struct ignoring *ignoring; /* borrowed; NULL if nothing is ignored */
	bool may_stay_behind; /* the host's checkout has moved, and it has yet to be decided whether to follow */
};

/* It points into itself, so it must not be moved once it is open. */
struct pending {
	struct sandbox sandbox;
	struct workspace workspace;
	struct changes changes;
	const struct workspace *against; /* the sandbox that the changes start from in place of the host; or NULL */
	int mount;                       /* of the overlay, for an action during a run; else -1 */
};

#define PENDING_INIT                                                                                 \
	{                                                                                            \
		.sandbox = SANDBOX_INIT, .workspace.project = -1, .workspace.upper = -1, .mount = -1 \
	}

/* Opens the workspace, in place of any that is open. */
int pending_open(struct pending *pending, const struct owner *owner, struct report *report, struct error *err);

/* Whether a crash or a run has left anything for pending_normalize() to do. */
bool pending_needs_normalizing(const struct pending *pending);

/* Under the lock: recovers from an interrupted sync, and then normalizes the layer. */
int pending_normalize(struct pending *pending, struct error *err);
/* Copies the layer for a run that is to see the pending changes and leave them as they are. */
int pending_copy_to_throwaway(const struct pending *pending, struct error *err);

void pending_free(struct pending *pending);
