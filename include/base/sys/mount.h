/* The descriptor-based mount API. A new mount is detached until mount_attach(). Failure is -1 with errno set. */
#pragma once

#include <sys/mount.h>

/* Options are "key=value" or "flag", ended by NULL. Attributes are MOUNT_ATTR_* bits. */
int mount_new(const char *type, const char *const *options, unsigned attributes);

/* Clones the mounts at and below dir/name ("" for dir itself), and adds attributes to all of them. */
int mount_clone(int dir, const char *name, unsigned attributes);

/* Adds attributes to this one mount. */
int mount_restrict(int mount, unsigned attributes);

/* Shows a detached tree's owners through the id map of a user namespace. */
int mount_map_ids(int tree, int user_namespace);

int mount_attach(int tree, int target);

/* Opens an absolute path for use as a mount source. A symlink anywhere in it is an error. */
int open_without_links(const char *path);

/* Opens a path, with O_PATH, as if root were /. resolve holds further flags of openat2(2). */
int open_in_root(int root, const char *path, unsigned resolve);
