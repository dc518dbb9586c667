/* Works out what a layer is to hold after a restore, from what it holds and what a checkpoint has. Pure. */
#pragma once

#include "sync/checkpoint/manifest.h"

/*
 * A path keeps its present version if either manifest has left it out, or if paths, which may be empty, names
 * neither it nor a directory above. Of those that were asked for, too_large gets the files that the checkpoint
 * lacks, and ignored the paths that it has and that the present leaves out.
 */
void combine_manifests(const struct manifest *present, const struct manifest *checkpoint, const struct strv *paths,
		       struct manifest *result, struct strv *too_large, struct strv *ignored);
