/*
 * A directory of the project can move only once the upper layer has all that it holds. When it moves back, the
 * copies that are still untouched go again, so that the host's edits show there as before.
 */
#pragma once

#include "run/fuse_adapter/nodes.h"

/* Copies up all that shows in the directory, and makes it opaque. No step changes what shows. */
int copy_up_directory(struct node *dir);

/* Gives a directory of the upper layer a mark of its own, which unlike a whiteout file beside it moves along. */
int directory_set_opaque(struct node *dir);

/* After any rename of node: undoes copy_up_directory() if the node is back at the path that it had then. */
void directory_follow_project(struct node *node);
