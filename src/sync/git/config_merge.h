/* Merges a repository's config key by key, since git adds to the end of the file and lines there always conflict.
 */
#pragma once

#include "sync/files/pending.h"

/* Makes a conflict in that file a merge, unless both sides changed one key in different ways. */
void git_config_merge(const struct pending *layer, struct change *change);
