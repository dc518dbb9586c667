/*
 * Finds mount points in a root that is being built. It creates only in the sandbox's own mounts, so never on the
 * host, and follows a link only there or in a read-only mount, so never one that a sandbox left in a host's
 * directory.
 *
 * An image or a box is the sandbox's own too, but hostile, and another run may be changing a box meanwhile. With
 * such a root, a path is looked up from the deepest mount that was made on its way, so that nothing can come
 * between a mount and what masks parts of it.
 *
 * Kept directories are hostile as well. There a mount point is made whatever is in its way
 * (sandbox/kept_mounts.h), and only a link that this run made is followed.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/vec.h"
#include "sandbox/kept_mounts.h"

/* A mount from which the paths below it are looked up. */
struct attached_mount {
	const char *path; /* borrowed */
	int tree;
	bool is_kept;
};

NAMED_VEC(mount_ids, uint64_t);

/* What kind each mount of the new root is, which decides where a name may be made or a link followed. */
struct mount_table {
	int root;
	struct mount_ids tmpfs_devices;
	struct mount_ids image_ids;
	VEC(struct attached_mount) attached;
	bool has_other_root;      /* than the empty one */
	struct kept_mounts *kept; /* NULL while no step is kept */
	struct mount_ids kept_ids;
	bool has_scratch;
	int scratch; /* then the tmpfs that holds all scratch space */
};

/* Declares a tmpfs to be the sandbox's own. Like the rest, returns -1 with errno set on failure. */
int mount_table_add_tmpfs(struct mount_table *mounts, int tmpfs);
bool mount_table_in_tmpfs(const struct mount_table *mounts, int fd);
/* The same for a mount of an image or a box. Mount points can be created in both kinds. */
int mount_table_add_image(struct mount_table *mounts, int tree);
bool mount_table_can_create(const struct mount_table *mounts, int fd);
/* A detached mount for a step that is kept in the directory kept. */
int mount_table_clone_kept(struct mount_table *mounts, const char *kept, const char *path, mode_t mode,
			   unsigned attributes);
bool mount_table_in_kept(const struct mount_table *mounts, int fd);
/* Notes where a tree has been attached, so that a path below it is looked up from there. */
int mount_table_add_attached(struct mount_table *mounts, const char *path, int tree);

/* A type for mountpoint_open(): a directory, in whose place an image or a box must not have a link. */
#define MOUNT_POINT (S_IFDIR | S_ISVTX)

/*
 * An O_PATH descriptor for path. If it is missing and type is not 0, makes a directory or an empty file. A link in
 * an image or a box serves for a file as it is.
 */
int mountpoint_open(const struct mount_table *mounts, const char *path, mode_t type);
/* The directory that holds path, made if need be. real gets path without links, for the caller to free. */
int mountpoint_open_parent(const struct mount_table *mounts, const char *path, char **real);

/* The path of a mount that, by some link, another has come to cover; or NULL. */
const char *mount_table_find_covered(const struct mount_table *mounts);

void mount_table_free(struct mount_table *mounts);
