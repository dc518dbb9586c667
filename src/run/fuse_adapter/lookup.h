/* Finds out what the layers have under a name at this moment, and keeps the nodes in step with that. */
#pragma once

#include "run/fuse_adapter/nodes.h"
#include "state/whiteout.h"

struct lookup {
	struct node *parent;
	const char *name; /* borrowed */
	char *path;
	int dir; /* the parent in the upper layer; -1 if that has none */
	enum layer_entry entry;
	struct stat upper;
	struct stat lower; /* what would show if the upper layer had nothing; a mode of 0 if nothing would */
	enum layer lower_layer;
};

#define LOOKUP_INIT       \
	{                 \
		.dir = -1 \
	}

/* Replaces what lookup held. No link is followed. */
int find(struct lookup *lookup, struct node *parent, const char *name);

/* The same for a node's own name, and then lookup_check(). */
int find_node(struct lookup *lookup, const struct node *node);
void lookup_free(struct lookup *lookup);

/* The entry that shows inside; its mode is 0 if none does. */
const struct stat *lookup_status(const struct lookup *lookup);

/* Whether the project's entry is the one that shows. */
static inline bool lookup_shows_lower(const struct lookup *lookup)
{
	return lookup->entry == LAYER_ABSENT && lookup->lower.st_mode;
}

/*
 * Checks that the node, which may be NULL, stands for what was found under its name. The host may have deleted that
 * since the kernel looked (ENOENT), or put something else there (ESTALE, on which the kernel looks again).
 */
int lookup_check(const struct lookup *lookup, const struct node *node);

/* Returns the node for the entry that shows, making or replacing it if need be; NULL with errno set on failure. */
struct node *lookup_node(const struct lookup *lookup);

/* Opens a layer's entry. No other way to the project's files keeps their secrets out. */
int layer_open(enum layer layer, const char *path, int flags);

/* A layer's entry at path, for a lower layer also where it is hidden from the sandbox. A mode of 0 if none. */
int layer_status(enum layer layer, const char *path, struct stat *status);

/* Brings a node's status up to date. One that is gone keeps the last. */
void node_refresh(struct node *node);

/* What the kernel is told of a node. */
struct fuse_entry_param node_entry(const struct node *node);

void serve_lookup(fuse_req_t request, fuse_ino_t parent, const char *name);
void serve_forget(fuse_req_t request, fuse_ino_t id, uint64_t lookups);
void serve_forget_multi(fuse_req_t request, size_t count, struct fuse_forget_data *forgets);
void serve_getattr(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file);
