/* Takes a checkpoint of a project's layers, which a run may be writing to. Nothing is paused for that. */
#pragma once

#include "sync/checkpoint/store.h"
#include "sync/project.h"

/* In a mounted layer, where files are made ready before they take their place. It is never a change. */
#define STAGING_DIR ".agentwrap-staging"

#define checkpoint_layer(checkpoint, project, layer) \
	((layer) == &(project)->git ? &(checkpoint)->git : &(checkpoint)->files)

/* What git ignores is left out, but for these. */
struct ignored_choice {
	bool all;
	const struct strv *paths;    /* optional: with all that lies below them */
	const struct changes *steps; /* optional */
};

/* Lists a layer with the base of each path, and stores nothing. */
int checkpoint_list_layer(const struct workspace *workspace, struct ignored_choice choice,
			  struct manifest *manifest, struct error *err);

/*
 * The project is open. It looks again until the layers have stood still, or for a moment: each file is then one
 * whole version or is marked as unfinished, and git's files are those of one moment.
 */
int checkpoint_take(const struct project *project, struct store *store, struct ignored_choice choice,
		    struct checkpoint *checkpoint, struct error *err);

/* What an automatic checkpoint adds to that. */
struct take_hooks {
	/* Called for each directory of a layer before it is listed. */
	void (*on_directory)(void *data, int dir);
	/* Called before a listing is stored. It may turn entries into ENTRY_TOO_LARGE, or fail. */
	int (*on_listing)(void *data, const struct pending *layer, struct manifest *manifest, struct error *err);
	void *data;
};

int checkpoint_take_with(const struct project *project, struct store *store, struct ignored_choice choice,
			 const struct take_hooks *hooks, struct checkpoint *checkpoint, struct error *err);
