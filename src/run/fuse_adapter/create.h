/* The requests that make a name. */
#pragma once

#include "run/fuse_adapter/adapter.h"

void serve_create(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
		  struct fuse_file_info *file);
void serve_mkdir(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode);
void serve_mknod(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode, dev_t device);
void serve_symlink(fuse_req_t request, const char *target, fuse_ino_t parent, const char *name);
void serve_link(fuse_req_t request, fuse_ino_t id, fuse_ino_t parent, const char *name);
