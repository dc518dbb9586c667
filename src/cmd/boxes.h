/* The actions on a box. */
#pragma once

#include "cmd/actions.h"
#include "run/image/box.h"

/*
 * Opens the snapshot that the policy's label names: that of the box named with it, of own, or of the only other box
 * that has it. *lock gets what keeps it from being removed.
 */
int boxes_open_snapshot(const struct context *context, const struct box *own, int *lock, struct error *err);
