/* Looks into the ignored paths of a layer for work, before the layer is removed. A review goes by their names
 * alone. */
#pragma once

#include "sync/files/pending.h"

/*
 * Leaves rebuildable set on just those ignored changes in which each file is of a kind in
 * profiles/rebuildable.list, and none belongs to a git repository.
 */
int rebuildable_check(struct pending *layer, struct error *err);
