/* Calls into fuse-overlayfs's own table of operations. */
#pragma once

#include "run/fuse_adapter/nodes.h"

/*
 * Marks a function that takes the place of libfuse's, by its symbol, since newer headers make some of them macros.
 */
#define REPLACES(symbol) __asm__(#symbol) __attribute__((visibility("default")))

extern struct fuse_lowlevel_ops daemon_ops;

/*
 * Takes the table, and checks that the daemon finds a file by its whole path and that its answers can be caught.
 * Returns NULL, or what is wrong.
 */
const char *daemon_adopt(const struct fuse_lowlevel_ops *ops, size_t size, void *data);

/* The daemon's own number for a file. It forgets the file when this goes out of scope. */
struct handle {
	fuse_ino_t id; /* 0 on failure, with errno set */
};

struct handle handle_for(const struct node *node);
void handle_free(struct handle *handle);

/* A handle that always holds, for the operations that go by a descriptor alone. */
fuse_ino_t daemon_any_handle(void);

/* These two catch the daemon's answer. The first returns its descriptor. */
int daemon_open(const struct node *node, int flags);
int daemon_setattr(const struct node *node, struct stat *attributes, int which, struct fuse_file_info *file);
