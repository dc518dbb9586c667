#include "sandbox/overlay/overlay.h"

#define FUSE_USE_VERSION 35

#include <errno.h>
#include <fuse.h>
#include <fuse_log.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/mount.h"
#include "base/sys/tree.h"

static int add_stub(int layer, const char *path, bool is_dir)
{
	AUTO_FREE char *whole = path_join("stubs", path);
	AUTO(cursor) cursor = CURSOR(layer);
	int parent = cursor_parent(&cursor, whole, true);
	if (parent < 0)
		return -1;
	return is_dir ? mkdirat(parent, path_name(path), 0755)
		      : mknodat(parent, path_name(path), S_IFREG | 0644, 0);
}

static int add_stubs(struct overlay *overlay, int layer, const struct plan *plan)
{
	const struct step *own = overlay->step;
	if (own->is_image && !own->needs_stubs)
		return 0;
	if (tree_remove(layer, "stubs") < 0)
		return -1;
	vec_each(step, &plan->steps) {
		if (step->kind == STEP_MASK || (own->is_image && step->kind == STEP_SYMLINK) ||
		    !path_inside(step->dest, own->dest) || plan_parent(plan, step->dest) != own)
			continue;
		const char *rest = path_below(step->dest, own->dest);
		AUTO_FREE char *on_host = path_join(own->source, rest);
		if (file_exists(AT_FDCWD, on_host))
			continue;
		if (add_stub(layer, rest,
			     step->kind != STEP_FILE && (!step_shows_host(step) || step->mode == S_IFDIR)) < 0)
			return -1;
		overlay->has_stubs = true;
	}
	return 0;
}

/* The overlay's top directory shows the mode of upper/, which the owner must be able to use. */
static int copy_top_mode(int layer, const char *source)
{
	struct stat lower;
	struct stat upper;
	if (stat(source, &lower) < 0 || fstatat(layer, "upper", &upper, 0) < 0)
		return -1;
	mode_t wanted = (lower.st_mode & ACCESSPERMS) | S_IRWXU;
	return (upper.st_mode & ALLPERMS) == wanted ? 0 : fchmodat(layer, "upper", wanted, 0);
}

static int make_dir(int parent, const char *name)
{
	return mkdirat(parent, name, 0700) < 0 && errno != EEXIST ? -1 : 0;
}

/* work/work holds copies that were cut short, and perhaps the mark of a volatile mount, which refuses the next. */
static int set_work_aside(int layer)
{
	return renameat(layer, "work/work", layer, "work/spent") == 0 ? 0 : tree_remove(layer, "work/work");
}

int overlay_prepare(struct overlay *overlay, const struct plan *plan, struct error *err)
{
	AUTO_FD int layer = dir_make_path(overlay->dir) < 0 ? -1 : dir_open(AT_FDCWD, overlay->dir);
	if (layer < 0 || make_dir(layer, "upper") < 0 || make_dir(layer, "work") < 0 || set_work_aside(layer) < 0 ||
	    copy_top_mode(layer, overlay->step->source) < 0 || add_stubs(overlay, layer, plan) < 0)
		return fail_errno(err, "cannot prepare %s", overlay->dir);
	return 0;
}

void overlay_clean_work(const struct overlay *overlay)
{
	AUTO_FREE char *path = path_join(overlay->dir, "work");
	AUTO_FD int work = dir_open(AT_FDCWD, path);
	if (work < 0)
		return;
	tree_remove(work, "spent");
	if (overlay->engine == ENGINE_KERNEL && fchmodat(work, "work", S_IRWXU, 0) == 0)
		tree_remove(work, "work/incompat");
}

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
	AUTO_FREE char *lowers = overlay->has_stubs ? xasprintf("lowerdir=%s:%s/stubs", project, dir)
						    : xasprintf("lowerdir=%s", project);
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

	/* The kernel settles for read-only when it cannot make its work directory. */
	errno = ENOSPC;
	return mounted.f_flags & MS_RDONLY ? fail_kernel(overlay, lower, layer, err) : take_fd(&tree);
}

static void ignore_log(enum fuse_log_level level, const char *format, va_list args)
{
}

static int mount_fuse(const struct overlay *overlay, int *device, struct error *err)
{
	/* libfuse needs a path to mount on. This one serves, in this namespace only, until the mount is moved. */
	AUTO_FREE char *point = path_join(overlay->dir, "work");
	fuse_set_log_func(ignore_log);
	*device = fuse_open_channel(point,
				    "default_permissions,nosuid,nodev,fsname=agentwrap,subtype=fuse-overlayfs");
	int tree = *device < 0 ? -1 : open_without_links(point);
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

int overlay_forget_names(const struct live_overlay *live)
{
	return fsconfig(live->context, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0);
}

int overlays_fall_back(struct overlays *overlays, struct error *err)
{
	replace_text(&overlays->fuse_program, NULL);
	vec_each(overlay, overlays) {
		overlay->engine = ENGINE_KERNEL;
		if (overlay->kernel_dir)
			replace_text(&overlay->dir, take_ptr(&overlay->kernel_dir));
		if (overlay->sandbox && sandbox_set_engine(overlay->sandbox, ENGINE_KERNEL, err) < 0)
			return -1;
	}
	return 0;
}

void overlays_free(struct overlays *overlays)
{
	vec_each(overlay, overlays) {
		free(overlay->dir);
		free(overlay->kernel_dir);
	}
	free(overlays->account);
	free(overlays->items);
	free(overlays->fuse_program);
}
