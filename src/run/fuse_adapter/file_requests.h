/* The requests that concern a file. The daemon serves them, once what they change has been copied up. */
#pragma once

#include "run/fuse_adapter/nodes.h"

/* Opens the node with the flags in file, and fills in the rest of that. */
int files_open(struct node *node, struct fuse_file_info *file);

void files_add_operations(struct fuse_lowlevel_ops *ops);
