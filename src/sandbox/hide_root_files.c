#include "sandbox/hide_root_files.h"

#include <ctype.h>
#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/mount.h"
#include "base/sys/tree.h"
#include "base/sys/userns.h"
#include "base/text.h"

enum { READ_ONLY = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV, WHOLE_TREE = 32 };

/* Prevents uid 0 from reading a private file of the system's, wherever it lies, as its owner. */
void hide_root_by_idmap(const struct plan *plan, struct trees *trees)
{
	AUTO(id_maps) to_nobody = { xstrdup("0 65534 1\n"), xstrdup("0 65534 1\n") };
	AUTO_FD int namespace = userns_create(&to_nobody);
	vec_each(step, &plan->steps) {
		AUTO_FD int source = step->system && namespace >= 0 ? open_without_links(step->source) : -1;
		AUTO_FD int tree = source < 0 ? -1 : mount_clone(source, "", READ_ONLY);
		if (tree >= 0 && mount_map_ids(tree, namespace) == 0)
			trees->items[step->order] = take_fd(&tree);
	}
}

void hide_root_list_unmapped(const struct plan *plan, const struct trees *trees, struct strv *owned)
{
	vec_each(step, &plan->steps)
		if (step->system && trees->items[step->order] < 0)
			strv_add(owned, step->dest);
}

static bool is_public(mode_t mode)
{
	return (mode & S_IROTH) && (!S_ISDIR(mode) || (mode & S_IXOTH));
}

static int mask_entry(int dir, const char *name)
{
	AUTO_FD int target = openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	return target < 0 ? (errno == ENOENT ? 0 : -1) : rootfs_mask(target);
}

static const struct step *first_step_within(const struct plan *plan, const char *path)
{
	vec_each(step, &plan->steps)
		if (path_within(step->dest, path))
			return step;
	return NULL;
}

/* What the user mounted on purpose, and the way to it, are left alone. */
static int mask_below(const struct plan *plan, int dir, const char *path, int depth)
{
	AUTO(strv) names = { 0 };
	if (dir_list_no_links(dir, &names) < 0)
		return -1;

	vec_each(name, &names) {
		struct stat status;
		if (file_status(dir, *name, &status) < 0)
			return -1;
		bool public = !status.st_mode || is_public(status.st_mode);
		if (public && (!S_ISDIR(status.st_mode) || depth == 1))
			continue;

		AUTO_FREE char *child = path_join(path, *name);
		const struct step *granted = first_step_within(plan, child);
		if (granted && streq(granted->dest, child))
			continue;
		if (!public && !granted) {
			if (mask_entry(dir, *name) < 0)
				return -1;
			continue;
		}
		AUTO_FD int below = dir_open(dir, *name);
		if (below < 0 || mask_below(plan, below, child, depth > 1 ? depth - 1 : 1) < 0)
			return -1;
	}
	return 0;
}

static int mask_tree(const struct mount_table *mounts, const struct plan *plan, const char *path, int depth,
		     struct error *err)
{
	AUTO_FD int place = mountpoint_open(mounts, path, 0);
	if (place < 0 && errno == ENOENT)
		return 0;
	AUTO_FD int dir = place < 0 ? -1 : dir_open(place, ".");
	if (dir < 0 || mask_below(plan, dir, path, depth) < 0)
		return fail_errno(err, "cannot mask root's private files in %s", path);
	return 0;
}

/* The same where ids cannot be mapped, for the places in which such files usually lie. */
int hide_root_by_masks(const struct mount_table *mounts, const struct plan *plan, const struct strv *owned,
		       struct error *err)
{
	/* Walking all of /usr and /opt would take seconds. */
	static const struct {
		const char *path;
		int depth;
	} searched[] = {
		{ "/etc", WHOLE_TREE }, { "/usr/etc", WHOLE_TREE }, { "/usr/local/etc", WHOLE_TREE }, { "/opt", 2 }
	};

	for (size_t i = 0; i < ARRAY_LEN(searched); i++)
		vec_each(dir, owned)
			if (path_within(searched[i].path, *dir) &&
			    mask_tree(mounts, plan, searched[i].path, searched[i].depth, err) < 0)
				return -1;
	return 0;
}

/* Hides an entry of /proc that others may not read, and makes any other read-only. */
static int cover_entry(int proc, const char *name)
{
	struct stat status;
	if (file_status(proc, name, &status) < 0)
		return -1;
	if (!status.st_mode)
		return 0;
	if (!is_public(status.st_mode))
		return mask_entry(proc, name);

	AUTO_FD int target = openat(proc, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	AUTO_FD int tree = target < 0 ? -1 : mount_clone(target, "", READ_ONLY);
	return tree < 0 ? -1 : mount_attach(tree, target);
}

/* A network of the sandbox's own has many settings and no secrets. */
static int mask_private_settings(const struct mount_table *mounts, const struct plan *plan, int proc,
				 struct error *err)
{
	AUTO_FD int sys = dir_open(proc, "sys");
	AUTO(strv) names = { 0 };
	if (sys < 0 || dir_list_no_links(sys, &names) < 0)
		return fail_errno(err, "cannot list /proc/sys");
	vec_each(name, &names) {
		AUTO_FREE char *path = path_join("/proc/sys", *name);
		bool own = streq(*name, "net") && plan->network.value != NETWORK_HOST;
		if (!own && mask_tree(mounts, plan, path, WHOLE_TREE, err) < 0)
			return -1;
	}
	return mask_tree(mounts, plan, "/proc/tty", 1, err);
}

static int hide_spare_proc(const struct mount_table *mounts, struct error *err)
{
	AUTO_FD int cover = mountpoint_open(mounts, SPARE_PROC_COVER, 0);
	return cover < 0 || rootfs_mask(cover) < 0 ? fail_errno(err, "cannot mask %s", SPARE_PROC_COVER) : 0;
}

/* Prevents writes to the kernel's settings and to /proc/sysrq-trigger, which act on the whole machine. */
int hide_root_in_proc(const struct mount_table *mounts, const struct plan *plan, bool as_root, struct error *err)
{
	/* An ordinary user can change only the settings of the sandbox's own namespaces. */
	if (plan->nested && !as_root)
		return 0;
	if (plan->nested && hide_spare_proc(mounts, err) < 0)
		return -1;

	AUTO_FD int place = mountpoint_open(mounts, "/proc", 0);
	AUTO_FD int proc = place < 0 ? -1 : dir_open(place, ".");
	AUTO(strv) names = { 0 };
	if (proc < 0 || (as_root && dir_list_no_links(proc, &names) < 0))
		return fail_errno(err, "cannot list /proc");

	/* Their owner could chmod any entry, for the host too, so root gets each of them covered. */
	if (!as_root)
		strv_add_all(&names, ARGV("sys", "sysrq-trigger", "irq", "bus"));
	vec_each(name, &names)
		if (!isdigit((unsigned char)**name) && cover_entry(proc, *name) < 0)
			return fail_errno(err, "cannot cover /proc/%s", *name);

	return as_root ? mask_private_settings(mounts, plan, proc, err) : 0;
}
