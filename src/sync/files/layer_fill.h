/* Gives a layer that is not mounted other versions than the host's. Each is its own base, and so is no change. */
#pragma once

#include "sync/files/baseline.h"
#include "sync/files/pending.h"

/*
 * Moves files in from the same paths below the directory source, and gives the absent paths whiteouts. Paths that
 * are hidden, or that the layer covers, are skipped. Each base gets the marks that kind has.
 */
int layer_fill(const struct workspace *workspace, struct base kind, int source, const struct strv *files,
	       const struct strv *absent, struct error *err);
