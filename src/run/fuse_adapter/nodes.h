/*
 * The files and directories that the kernel has been told of, and the names by which it knows them.
 *
 * A directory's node stands for its path, whatever the host puts there, so that a working directory stays good. The
 * node of a project's file follows the host's saves too, but only while nobody has it open.
 */
#pragma once

#include "base/set.h"
#include "run/fuse_adapter/adapter.h"

struct name {
	const char *text; /* first, for compare_strings() */
	struct node *parent;
	struct node *node;
	struct name *next; /* of the same node, which then is a file of the upper layer with hard links */
};

struct node {
	struct name *names;
	char *unlinked_path; /* of a file that has lost its last name: its path in the daemon's tree */
	struct set children; /* of names */
	uint64_t lookups;
	unsigned opens;
	VEC(int) readers; /* the descriptors that are open on the project's version */

	enum layer layer;
	struct stat status; /* as last seen */
	ino_t number;       /* the inode number of what it is a copy of, which it goes on showing; or 0 */
	int64_t listed;     /* the ctime of the project's directory in the listing that the kernel keeps */
	bool opaque;
	bool outdated; /* the kernel may keep contents that it no longer has */
};

struct node *node_of(fuse_ino_t id);
fuse_ino_t node_id(const struct node *node);

struct node *node_child(const struct node *parent, const char *text);

/* The node of the upper layer's file with this inode number, or NULL. */
struct node *node_by_inode(ino_t inode);

/* For a file that is gone from the layer, so that another may get its inode. */
void node_forget_inode(const struct node *node);

/* A node without a name. It lasts until node_release(). */
struct node *node_new(void);

/* Frees the node unless the kernel or a child still needs it, and so in turn its parents. */
void node_release(struct node *node);

void node_add_name(struct node *node, struct node *parent, const char *text);
void node_drop_name(struct node *parent, const char *text);

/* Notes where the node's entry is now, and its status. */
void node_update(struct node *node, enum layer layer, const struct stat *status);

/* The inode number that a file shows inside. All have one device there, so another's goes into the number. */
ino_t shown_number(dev_t device, ino_t inode);

/* Has the node go on showing its present inode number, until another node comes to have that. */
void node_keep_number(struct node *node);

/* Has the kernel ask for the node's attributes again. */
void node_expire(const struct node *node);

/*
 * The path inside the overlay, for the caller to free; NULL with errno set if there is none. If merged is given, it
 * tells whether neither the node nor a directory above it is opaque.
 */
char *node_path(const struct node *node, bool *merged);

/* The same in the daemon's tree. */
char *node_daemon_path(const struct node *node);
