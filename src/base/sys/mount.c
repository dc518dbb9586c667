#include "base/sys/mount.h"

#include <errno.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/sys/fd.h"

static int set_option(int context, const char *option)
{
	const char *equals = strchr(option, '=');
	if (!equals)
		return fsconfig(context, FSCONFIG_SET_FLAG, option, NULL, 0);
	AUTO_FREE char *key = xstrndup(option, (size_t)(equals - option));
	return fsconfig(context, FSCONFIG_SET_STRING, key, equals + 1, 0);
}

int mount_new(const char *type, const char *const *options, unsigned attributes)
{
	AUTO_FD int context = fsopen(type, FSOPEN_CLOEXEC);
	if (context < 0 || fsconfig(context, FSCONFIG_SET_STRING, "source", type, 0) < 0)
		return -1;
	for (; options && *options; options++)
		if (set_option(context, *options) < 0)
			return -1;
	if (fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return fsmount(context, FSMOUNT_CLOEXEC, attributes);
}

int mount_clone(int dir, const char *name, unsigned attributes)
{
	/* Private: a mount that the host makes later would arrive without these attributes. */
	struct mount_attr change = { .attr_set = attributes, .propagation = MS_PRIVATE };
	AUTO_FD int tree =
		open_tree(dir, name,
			  OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE | AT_SYMLINK_NOFOLLOW);
	if (tree < 0 || mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof(change)) < 0)
		return -1;
	return take_fd(&tree);
}

int mount_restrict(int mount, unsigned attributes)
{
	struct mount_attr change = { .attr_set = attributes };
	return mount_setattr(mount, "", AT_EMPTY_PATH, &change, sizeof(change));
}

int mount_map_ids(int tree, int user_namespace)
{
	struct mount_attr change = { .attr_set = MOUNT_ATTR_IDMAP, .userns_fd = (unsigned)user_namespace };
	return mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof(change));
}

int mount_attach(int tree, int target)
{
	return move_mount(tree, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

int open_without_links(const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS };
	return (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
}

int open_in_root(int root, const char *path, unsigned resolve)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | resolve };
	int found;
	while ((found = (int)syscall(SYS_openat2, root, path, &how, sizeof(how))) < 0 && errno == EAGAIN)
		continue;
	return found;
}
