#include "sandbox/extend.h"

#include <errno.h>
#include <linux/nsfs.h>
#include <linux/openat2.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/mount.h"
#include "sandbox/helper_fds.h"
#include "sandbox/rootfs.h"

/* Returns one of init's namespaces, after entering the user namespace that owns it. */
static int enter_owner(pid_t init, const char *kind, struct error *err)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/ns/%s", init, kind);
	AUTO_FD int namespace = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_FD int owner = namespace < 0 ? -1 : ioctl(namespace, NS_GET_USERNS);
	if (owner < 0 || setns(owner, CLONE_NEWUSER) < 0)
		return fail_errno(err, "cannot enter the sandbox's namespaces");
	return take_fd(&namespace);
}

int extend_network(pid_t init, const struct plan *plan, int socket, struct error *err)
{
	if (plan->network.value == NETWORK_HOST)
		return 0;
	AUTO_FD int network = enter_owner(init, "net", err);
	if (network < 0)
		return -1;
	if (setns(network, CLONE_NEWNET) < 0)
		return fail_errno(err, "cannot enter the sandbox's network");
	return helper_fds_send_network(plan, NULL, network, socket, err);
}

/* The sandbox's root is read-only, and only this copy of its mount, which nothing else can reach, is not. */
static int open_writable_root(int root)
{
	AUTO_FD int copy = mount_clone(root, "", 0);
	struct mount_attr change = { .attr_clr = MOUNT_ATTR_RDONLY };
	return copy < 0 || mount_setattr(copy, "", AT_EMPTY_PATH, &change, sizeof(change)) < 0 ? -1
											       : take_fd(&copy);
}

/*
 * Prevents a mount point from being made among the host's files, and one in a kept directory from passing for work.
 * The command is running, so no link is followed and no mount is crossed.
 */
static int make_mount_point(const struct plan *running, struct kept_mounts *kept, int root, const char *place,
			    bool is_dir)
{
	const struct step *parent = plan_parent(running, place);
	errno = ENOENT;
	if (parent && parent->kind != STEP_TMPFS && parent->kind != STEP_KEPT && !parent->is_image)
		return -1;
	AUTO_FD int top = parent ? open_in_root(root, parent->dest, RESOLVE_NO_SYMLINKS) : open_writable_root(root);
	AUTO_FD int dir = top < 0 ? -1 : dup_fd(top);
	const char *name = path_below(place, parent ? parent->dest : "/");
	while (dir >= 0 && *name) {
		const char *end = strchrnul(name, '/');
		AUTO_FREE char *path = xstrndup(place, (size_t)(end - place));
		bool wants_dir = is_dir || *end;
		int next = open_in_root(dir, path_name(path), RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
		if (next >= 0 || errno != ENOENT) {
			replace_fd(&dir, next);
			name = end + (*end != '\0');
			continue;
		}
		if ((parent && parent->kind == STEP_KEPT &&
		     kept_mounts_note(kept, wants_dir ? MADE_DIRECTORY : MADE_EMPTY_FILE, path) < 0) ||
		    (wants_dir ? mkdirat(dir, path_name(path), 0755)
			       : mknodat(dir, path_name(path), S_IFREG | 0600, 0)) < 0)
			return -1;
		replace_fd(&dir, open_in_root(dir, path_name(path), RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV));
		name = end + (*end != '\0');
	}
	return dir < 0 ? -1 : 0;
}

static bool is_directory(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 && S_ISDIR(status.st_mode);
}

static int open_mount_point(const struct plan *running, struct kept_mounts *kept, const char *place, int tree,
			    struct error *err)
{
	AUTO_FD int root = open("/", O_PATH | O_CLOEXEC);
	AUTO_FD int target = open_in_root(root, place, RESOLVE_NO_SYMLINKS);
	if (target < 0 && errno == ENOENT && make_mount_point(running, kept, root, place, is_directory(tree)) == 0)
		target = open_in_root(root, place, RESOLVE_NO_SYMLINKS);
	if (target >= 0 && is_directory(target) == is_directory(tree))
		return take_fd(&target);
	const char *why = target >= 0 || errno == ENOTDIR     ? "a file and a directory clash there"
			  : errno == ELOOP                    ? "the way holds a link"
			  : errno == ENOENT || errno == EXDEV ? "it does not exist, and cannot be made there"
							      : strerror(errno);
	return fail(err, "cannot mount at %s: %s; give another DEST", place, why);
}

/* Builds them as at a start, in a root of their own that no other process sees, and copies each out of that. */
static int make_trees(const struct plan *additions, const struct strv *places, struct trees *made,
		      struct error *err)
{
	AUTO(mount_table) mounts = { .root = -1 };
	AUTO(trees) trees = trees_for(additions);
	if (rootfs_isolate(err) < 0 || rootfs_build(&mounts, additions, &trees, err) < 0)
		return -1;
	for (size_t i = 0; i < places->len; i++) {
		AUTO_FD int top = mountpoint_open(&mounts, places->items[i], 0);
		if (top < 0 || (made->items[i] = mount_clone(top, "", 0)) < 0)
			return fail_errno(err, "cannot mount at %s", places->items[i]);
	}
	return 0;
}

int extend_mounts(pid_t init, const struct plan *running, const struct plan *additions, const struct strv *places,
		  struct error *err)
{
	AUTO(kept_mounts) kept = KEPT_MOUNTS_INIT;
	AUTO(trees) trees = trees_for(additions);
	AUTO(trees) targets = trees_for(additions);
	AUTO_FD int namespace = enter_owner(init, "mnt", err);
	if (namespace < 0)
		return -1;
	if (running->kept && kept_mounts_open(&kept, running->kept) < 0)
		return fail_errno(err, "cannot write in %s", running->kept);
	if (make_trees(additions, places, &trees, err) < 0)
		return -1;

	if (setns(namespace, CLONE_NEWNS) < 0)
		return fail_errno(err, "cannot enter the sandbox's mounts");
	for (size_t i = 0; i < places->len; i++)
		if ((targets.items[i] = open_mount_point(running, &kept, places->items[i], trees.items[i], err)) <
		    0)
			return -1;
	for (size_t i = 0; i < places->len; i++)
		if (mount_attach(trees.items[i], targets.items[i]) < 0)
			return fail_errno(err, "cannot mount at %s", places->items[i]);
	return 0;
}
