/*
 * Does to a sandbox's layer what an action has done to a copy of it. Where the copy has lost an entry, the sandbox
 * gets the host's version; where it has gained one, that version; and each path gets the base that goes with it.
 * A path that the sandbox has changed since the checkpoint keeps the sandbox's version.
 *
 * It can be repeated after a crash at any point.
 */
#pragma once

#include "sync/checkpoint/store.h"
#include "sync/live/live.h"

struct write_back {
	/* Borrowed. */
	const struct project *project;
	const struct pending *copy;    /* one of its layers */
	const struct manifest *before; /* what that was made from */
	const struct store *store;

	/* Results. */
	struct strv
		kept; /* the paths whose changes were to go or to come back, and that the sandbox was changing */
	struct strv unwritten; /* the paths that were to get their first entry, and have not */
	enum repeat repeat;
};

int write_back(struct write_back *job, struct error *err);

void write_back_free(struct write_back *job);
