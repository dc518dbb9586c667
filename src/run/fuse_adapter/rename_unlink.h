/* The requests that take a name away. One rename in the upper layer decides each, so a kill cannot split it. */
#pragma once

#include "run/fuse_adapter/adapter.h"

void serve_unlink(fuse_req_t request, fuse_ino_t parent, const char *name);
void serve_rmdir(fuse_req_t request, fuse_ino_t parent, const char *name);
void serve_rename(fuse_req_t request, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
		  const char *new_name, unsigned flags);
