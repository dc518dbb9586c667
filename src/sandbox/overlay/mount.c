#include "sandbox/overlay/mount.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/mount.h"
#include "state/redacted.h"

static bool has_mounts_below(int dir)
{
	AUTO_FD int alone = open_tree(dir, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH);
	return alone < 0 && errno == EINVAL;
}

static int fail_kernel(const struct overlay *overlay, int lower, int layer, struct error *err)
{
	static const char use_fuse[] = "use --backend=fuse, which --doctor checks";
	struct statfs state;
	error_set_errno(err, "the kernel engine cannot overlay %s", overlay->step->source);
	if (err->code == ENOSPC || err->code == EDQUOT)
		return fail_advice(err, "free some space in %s", overlay->dir);
	if (has_mounts_below(lower))
		return fail_advice(err, "another file system is mounted below it: %s", use_fuse);
	if (fstatfs(layer, &state) == 0 &&
	    (state.f_type == OVERLAYFS_SUPER_MAGIC || state.f_type == NFS_SUPER_MAGIC))
		return fail_advice(
			err,
			"it cannot keep changes on overlayfs or NFS: set AGENTWRAP_HOME to a directory on "
			"another file system, or %s",
			use_fuse);
	return fail_advice(err, "%s", use_fuse);
}

static int mount_kernel(const struct overlay *overlay, struct error *err)
{
	AUTO_FD int lower = open_without_links(overlay->step->source);
	AUTO_FD int layer = open_without_links(overlay->dir);
	if (lower < 0 || layer < 0)
		return fail_errno(err, "cannot open the layers of %s", overlay->step->source);

	/* Named by descriptor, since a colon, comma or backslash in a path would be read as syntax. */
	AUTO_FREE char *project = fd_path(lower);
	AUTO_FREE char *dir = fd_path(layer);
	/* The copies that lack the project's secrets lie above it, and the mount points that it lacks below. */
	bool has_copies = faccessat(layer, REDACTED_LAYER, F_OK, 0) == 0 || errno != ENOENT;
	AUTO_FREE char *copies = has_copies ? xasprintf("%s/" REDACTED_LAYER ":", dir) : xstrdup("");
	AUTO_FREE char *lowers = overlay->has_stubs ? xasprintf("lowerdir=%s%s:%s/stubs", copies, project, dir)
						    : xasprintf("lowerdir=%s%s", copies, project);
	AUTO_FREE char *upper = xasprintf("upperdir=%s/upper", dir);
	AUTO_FREE char *work = xasprintf("workdir=%s/work", dir);
	/* Without extended attributes (tmpfs before Linux 6.6) it mounts, but cannot remove a directory. */
	if (getxattr(dir, "user.overlay.opaque", NULL, 0) < 0 && errno == EOPNOTSUPP)
		return fail(
			err,
			"the kernel engine cannot keep changes in %s, which has no extended attributes; set AGENTWRAP_HOME to a directory on another file system, or use --backend=fuse",
			overlay->dir);
	AUTO_FD int tree = mount_new("overlay", ARGV(lowers, upper, work, "userxattr", "volatile", "index=off"),
				     MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV);
	struct statfs mounted;
	if (tree < 0 || fstatfs(tree, &mounted) < 0)
		return fail_kernel(overlay, lower, layer, err);

	/* The kernel mounts it read-only when it cannot make its work directory. */
	errno = ENOSPC;
	return mounted.f_flags & MS_RDONLY ? fail_kernel(overlay, lower, layer, err) : take_fd(&tree);
}

/* default_permissions has the kernel check modes, which the daemon does not. */
static int mount_fuse(const struct overlay *overlay, int *device, struct error *err)
{
	/* The mount lies here, in this namespace only, until it is moved to its place. */
	AUTO_FREE char *point = path_join(overlay->dir, "work");
	*device = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	AUTO_FREE char *options =
		xasprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,default_permissions", *device);
	int tree =
		*device < 0 || mount("agentwrap", point, "fuse.fuse-overlayfs", MS_NOSUID | MS_NODEV, options) < 0
			? -1
			: open_without_links(point);
	if (tree < 0)
		return fail(err,
			    "cannot mount FUSE for %s in a user namespace; use --backend=kernel, or see --doctor",
			    overlay->step->source);
	return tree;
}

int overlay_mount(struct overlay *overlay, int *device, struct error *err)
{
	AUTO(error) refusal = { 0 };
	int tree = overlay->engine == ENGINE_FUSE && overlay->step->tries_kernel ? mount_kernel(overlay, &refusal)
										 : -1;
	if (tree >= 0) {
		overlay->engine = ENGINE_KERNEL;
		return tree;
	}
	return overlay->engine == ENGINE_FUSE ? mount_fuse(overlay, device, err) : mount_kernel(overlay, err);
}
