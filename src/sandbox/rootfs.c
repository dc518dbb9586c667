#include "sandbox/rootfs.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/mount.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "plan/host/kernel.h"

/* Prevents a setuid program or a device node in a mount from having any effect. */
enum { INERT = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV };

struct trees trees_for(const struct plan *plan)
{
	struct trees trees = { xcalloc(plan->steps.len, sizeof(int)), plan->steps.len };
	for (size_t i = 0; i < trees.len; i++)
		trees.items[i] = -1;
	return trees;
}

void trees_free(struct trees *trees)
{
	for (size_t i = 0; i < trees->len; i++)
		close_fd(&trees->items[i]);
	free(trees->items);
	*trees = (struct trees){ 0 };
}

int rootfs_isolate(struct error *err)
{
	if (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0)
		return 0;
	error_set_errno(err, "cannot mount in a user namespace");
	return advise_namespaces(err);
}

static int new_tmpfs(mode_t mode, unsigned attributes)
{
	AUTO_FREE char *option = xasprintf("mode=%o", mode);
	return mount_new("tmpfs", ARGV(option), attributes);
}

/* Prevents a link that has appeared since the plan was made from changing what is mounted. */
static int clone_source(const struct step *step, unsigned attributes)
{
	AUTO_FD int source = open_without_links(step->source);
	return source < 0 ? -1 : mount_clone(source, "", attributes);
}

static int clone_kept(struct mount_table *mounts, const struct plan *plan, const struct step *step)
{
	AUTO_FD int tree = mount_table_clone_kept(mounts, plan->kept, step->dest, step->mode, INERT);
	if (tree < 0 || (step->is_home && kept_mounts_note(mounts->kept, MADE_HOME, step->dest) < 0))
		return -1;
	if (step->is_scratch && (kept_mounts_note(mounts->kept, MADE_TEMP_DIR, step->dest) < 0 ||
				 fchmodat(tree, ".", step->mode, 0) < 0))
		return -1;
	return take_fd(&tree);
}

/* Each mount gets its restrictions while it is detached, so no process ever sees it without them. */
static int make_tree(struct mount_table *mounts, const struct plan *plan, const struct step *step)
{
	switch (step->kind) {
	case STEP_KEPT:
		return clone_kept(mounts, plan, step);
	case STEP_RO:
		return clone_source(step, INERT | MOUNT_ATTR_RDONLY);
	case STEP_RW:
		return clone_source(step, INERT);
	case STEP_DEVICE:
		/* Read-only stops chmod of the host's node, and not writing to the device. */
		return clone_source(step, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC | MOUNT_ATTR_RDONLY);
	case STEP_TMPFS:
	case STEP_RO_TMPFS:
		return new_tmpfs(step->mode, step->without_nodev ? MOUNT_ATTR_NOSUID : INERT);
	case STEP_PROC:
		return mount_new("proc", NULL, INERT | MOUNT_ATTR_NOEXEC);
	case STEP_DEVPTS:
		return mount_new("devpts", ARGV("ptmxmode=0666", "mode=0620"),
				 MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC);
	default:
		errno = EINVAL;
		return -1;
	}
}

/* Scratch space gets its mount only once its place is known. */
static bool has_tree(const struct step *step)
{
	return step->kind != STEP_SYMLINK && step->kind != STEP_FILE && step->kind != STEP_MASK &&
	       (step->kind != STEP_TMPFS || step->without_nodev);
}

/* All sources are opened before anything is attached, so that no mount can change what a source's path means. */
static int make_trees(struct mount_table *mounts, const struct plan *plan, struct trees *trees, struct error *err)
{
	vec_each(step, &plan->steps) {
		int *tree = &trees->items[step->order];
		if (*tree >= 0 || !has_tree(step) || (*tree = make_tree(mounts, plan, step)) >= 0)
			continue;
		if (step->kind == STEP_KEPT)
			return fail_errno(err, "cannot keep %s in %s", step->dest, plan->kept);
		error_set_errno(err, "cannot mount %s", step->source ? step->source : step->dest);
		if (step->kind == STEP_PROC && err->code == EPERM)
			return advise_proc(err);
		return err->code == EPERM || err->code == ENOSYS ? advise_namespaces(err) : -1;
	}
	return 0;
}

/* A file is covered by a device on a mount that allows none, which prevents even root from opening it. */
int rootfs_mask(int target)
{
	struct stat status;
	if (fstat(target, &status) < 0)
		return -1;
	AUTO_FD int cover = S_ISDIR(status.st_mode) ? new_tmpfs(0555, INERT | MOUNT_ATTR_RDONLY)
						    : mount_clone(AT_FDCWD, "/dev/null", INERT | MOUNT_ATTR_RDONLY);
	return cover < 0 ? -1 : mount_attach(cover, target);
}

static int add_mask(const struct mount_table *mounts, const struct step *step)
{
	AUTO_FD int target = mountpoint_open(mounts, step->dest, 0);
	if (target < 0) /* An overlay or another mask hides it already. */
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
	return rootfs_mask(target);
}

/* Prevents a link from being made among the host's files: it is left out there. */
static int add_symlink(const struct mount_table *mounts, const struct step *step)
{
	AUTO_FREE char *real = NULL;
	AUTO_FD int parent = mountpoint_open_parent(mounts, step->dest, &real);
	bool is_kept = parent >= 0 && mount_table_in_kept(mounts, parent);
	if (parent < 0 || (is_kept && kept_mounts_expect_link(mounts->kept, parent, real) < 0))
		return -1;
	if (!(is_kept || mount_table_can_create(mounts, parent)) ||
	    symlinkat(step->source, parent, path_name(real)) == 0)
		return 0;
	return errno == EEXIST && !mount_table_in_tmpfs(mounts, parent) ? 0 : -1;
}

static int write_new(int dir, const char *name, const struct step *step)
{
	if (S_ISLNK(step->mode))
		return symlinkat(step->source, dir, name);
	AUTO_FD int file =
		openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, step->mode ? step->mode : 0644);
	return file < 0 ? -1 : write_all(file, step->source, step->size ? step->size : strlen(step->source));
}

/* Prevents a generated file from staying behind in a box or on the host: there it is mounted from a tmpfs. */
static int add_file(const struct mount_table *mounts, const struct step *step, int tmpfs)
{
	static const char scratch[] = ".file";
	AUTO_FREE char *real = NULL;
	AUTO_FD int parent = mountpoint_open_parent(mounts, step->dest, &real);
	if (parent < 0)
		return -1;
	int in_place = mount_table_in_kept(mounts, parent) ? kept_mounts_expect_file(mounts->kept, parent, real)
							   : mount_table_in_tmpfs(mounts, parent);
	if (in_place)
		return in_place < 0 ? -1 : write_new(parent, path_name(real), step);

	AUTO_FD int target = mountpoint_open(mounts, step->dest, S_IFREG);
	if (target < 0 || write_new(tmpfs, scratch, step) < 0)
		return -1;
	AUTO_FD int tree = mount_clone(tmpfs, scratch, INERT | MOUNT_ATTR_RDONLY);
	return tree < 0 || mount_attach(tree, target) < 0 ? -1 : unlinkat(tmpfs, scratch, 0);
}

/*
 * Prevents a command from filling the memory once for each scratch directory: all are parts of one tmpfs, which
 * takes half of it at most. Only an attached mount can be cloned, so the whole lies under the first of its parts.
 */
static int clone_scratch(struct mount_table *mounts, const struct step *step, int target)
{
	if (!mounts->has_scratch) {
		mounts->scratch = new_tmpfs(0700, INERT);
		mounts->has_scratch = true;
		if (mounts->scratch < 0 || mount_attach(mounts->scratch, target) < 0 ||
		    mount_table_add_tmpfs(mounts, mounts->scratch) < 0)
			return -1;
	}
	AUTO_FREE char *name = xasprintf("%zu", step->order);
	if (mkdirat(mounts->scratch, name, 0) < 0 || fchmodat(mounts->scratch, name, step->mode, 0) < 0)
		return -1;
	return mount_clone(mounts->scratch, name, 0);
}

/* Attaches a mount by descriptors, which prevents its place from being swapped after it was looked up. */
static int add_tree(struct mount_table *mounts, const struct step *step, int *made)
{
	bool is_file = step_shows_host(step) && step->mode != S_IFDIR;
	AUTO_FD int target = mountpoint_open(mounts, step->dest, is_file ? S_IFREG : MOUNT_POINT);
	if (target < 0 && errno == ELOOP && step->kind == STEP_TMPFS && streq(step->dest, "/var/tmp"))
		return 0; /* Some images make it a link to /tmp. */
	if (target < 0)
		return -1;
	bool is_new = *made < 0;
	int tree = is_new ? (*made = clone_scratch(mounts, step, target)) : *made;
	if (tree < 0 || mount_attach(tree, target) < 0 ||
	    (step->is_image && mount_table_add_image(mounts, tree) < 0))
		return -1;
	if (step->is_project && mounts->kept && kept_mounts_note(mounts->kept, MADE_PROJECT, step->dest) < 0)
		return -1;
	/* The supervisor keeps a read-only overlay fresh by writing to the mount below. */
	AUTO_FD int cover = step->read_only ? mount_clone(tree, "", MOUNT_ATTR_RDONLY) : -1;
	if (step->read_only && (cover < 0 || mount_attach(cover, tree) < 0))
		return -1;
	/* For the home that only saves time: most places lie in it. */
	if ((mounts->image_ids.len || step->is_home) &&
	    mount_table_add_attached(mounts, step->dest, step->read_only ? cover : tree) < 0)
		return -1;
	return !is_new && (step->kind == STEP_TMPFS || step->kind == STEP_RO_TMPFS)
		       ? mount_table_add_tmpfs(mounts, tree)
		       : 0;
}

static int show_image_entry(struct mount_table *mounts, int image, const char *dest)
{
	struct stat status;
	const char *name = path_name(dest);
	if (file_status(image, name, &status) < 0)
		return -1;
	AUTO_FREE char *link = S_ISLNK(status.st_mode) ? link_read(image, name) : NULL;
	if (S_ISLNK(status.st_mode))
		return link ? add_symlink(mounts, &(struct step){ .dest = (char *)dest, .source = link }) : -1;
	AUTO_FD int tree = mount_clone(image, name, 0);
	AUTO_FD int target =
		tree < 0 ? -1 : mountpoint_open(mounts, dest, S_ISDIR(status.st_mode) ? MOUNT_POINT : S_IFREG);
	return target < 0 || mount_attach(tree, target) < 0 ? -1 : mount_table_add_image(mounts, tree);
}

/* Whether another step takes the place of the image's entry, rather than build on it. */
static bool is_replaced(const struct plan *plan, const char *dest)
{
	vec_each(step, &plan->steps)
		if (streq(step->dest, dest) && !step->covers_image)
			return true;
	return false;
}

/* What the image has in the directory stays the image's; what is new there is kept. */
static int add_over_image(struct mount_table *mounts, const struct plan *plan, const struct step *step, int *tree)
{
	AUTO(strv) names = { 0 };
	bool is_root = streq(step->dest, "/");
	AUTO_FD int place = is_root ? dup_fd(mounts->root) : mountpoint_open(mounts, step->dest, MOUNT_POINT);
	AUTO_FD int image = place < 0 ? -1 : dir_open(place, ".");
	if (image < 0 || dir_list(image, &names) < 0)
		return -1;
	if (is_root ? mount_attach(*tree, place) < 0 || replace_fd(&mounts->root, dup_fd(*tree)) < 0
		    : add_tree(mounts, step, tree) < 0)
		return -1;
	vec_each(name, &names) {
		AUTO_FREE char *dest = path_join(step->dest, *name);
		if (!is_replaced(plan, dest) && show_image_entry(mounts, image, dest) < 0)
			return -1;
	}
	return 0;
}

/* Another root than the empty one goes into a directory of that, which is left behind with the host's mounts. */
static int add_root(struct mount_table *mounts, const struct step *step, int tree)
{
	AUTO_FD int target = dir_ensure(mounts->root, "root");
	if (target < 0 || mount_attach(tree, target) < 0 ||
	    (step->is_image && mount_table_add_image(mounts, tree) < 0))
		return -1;
	mounts->has_other_root = true;
	return replace_fd(&mounts->root, dup_fd(tree)) < 0 ? -1 : 0;
}

static int add_step(struct mount_table *mounts, const struct step *step, int *tree, int tmpfs)
{
	switch (step->kind) {
	case STEP_SYMLINK:
		return add_symlink(mounts, step);
	case STEP_FILE:
		return add_file(mounts, step, tmpfs);
	case STEP_MASK:
		return add_mask(mounts, step);
	default:
		return streq(step->dest, "/") ? add_root(mounts, step, *tree) : add_tree(mounts, step, tree);
	}
}

/* Prevents a command from adding to a directory that is to hold only what the plan put there. */
static int make_read_only(const struct mount_table *mounts, const struct step *step)
{
	AUTO_FD int tmpfs = mountpoint_open(mounts, step->dest, 0);
	return tmpfs < 0 ? -1 : mount_restrict(tmpfs, MOUNT_ATTR_RDONLY);
}

static int fail_step(const struct step *step, struct error *err)
{
	int code = errno;
	if (code == ENOENT)
		error_set(
			err,
			"%s does not exist, and no mount point is made on the host; create it, or mount less above it, or give another DEST",
			step->dest);
	else if (code == ELOOP)
		error_set(
			err,
			"the way to %s holds a link that a sandbox could have planted; remove the link, or give another DEST",
			step->dest);
	else if (code == ENOTDIR || code == EINVAL)
		error_set(err, "a file and a directory clash at %s; give another DEST", step->dest);
	else
		error_set_errno(err, "cannot mount at %s", step->dest);
	return fail_context(err, "%s", step->origin.label);
}

static int fail_in_root(const struct plan *plan, const char *dest, const char *why, struct error *err)
{
	const struct step *root = plan->steps.items;
	return fail(err, "%s: cannot mount at %s: %s; mend the way to it in %s", root->origin.label, dest, why,
		    root->source);
}

int rootfs_build(struct mount_table *mounts, const struct plan *plan, struct trees *trees, struct error *err)
{
	if (make_trees(mounts, plan, trees, err) < 0)
		return -1;

	/* Stacked on the old root, which absolute paths go on meaning until the pivot. */
	AUTO_FD int old_root = open("/", O_PATH | O_CLOEXEC);
	AUTO_FD int tmpfs = new_tmpfs(0755, INERT);
	mounts->root = tmpfs < 0 ? -1 : dup_fd(tmpfs);
	if (old_root < 0 || mounts->root < 0 || mount_attach(mounts->root, old_root) < 0 ||
	    mount_table_add_tmpfs(mounts, mounts->root) < 0)
		return fail_errno(err, "cannot mount the sandbox's root");

	vec_each(step, &plan->steps) {
		AUTO_FD int tree = take_fd(&trees->items[step->order]);
		if ((step->covers_image ? add_over_image(mounts, plan, step, &tree)
					: add_step(mounts, step, &tree, tmpfs)) < 0)
			return plan->steps.items->is_image
				       ? fail_in_root(plan, step->dest,
						      errno == ELOOP ? "the way holds a link" : strerror(errno),
						      err)
				       : fail_step(step, err);
	}
	/* Prevents a link in an image from moving one mount over another, and so over its masks. */
	const char *covered = mount_table_find_covered(mounts);
	if (covered && !plan->steps.items->is_image)
		return fail(err, "a link leads a mount over %s; give that mount another DEST", covered);
	if (covered)
		return fail_in_root(plan, covered, "a link leads another mount over it", err);
	vec_each(step, &plan->steps)
		if (step->kind == STEP_RO_TMPFS && make_read_only(mounts, step) < 0)
			return fail_step(step, err);
	if (mounts->kept && kept_mounts_finish(mounts->kept) < 0)
		return fail_errno(err, "cannot write in %s", plan->kept);
	return 0;
}

/*
 * Prevents the way back that chroot(2) would leave: the host's mounts are taken out of the namespace. After the
 * pivot the old root lies on the new one. On top of that is the empty root, unless that is the new one.
 */
int rootfs_enter(const struct mount_table *mounts, struct error *err)
{
	bool is_empty_root = !mounts->has_other_root;
	if ((is_empty_root && mount_restrict(mounts->root, MOUNT_ATTR_RDONLY) < 0) || fchdir(mounts->root) < 0 ||
	    syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0 ||
	    (!is_empty_root && umount2(".", MNT_DETACH) < 0) || chdir("/") < 0)
		return fail_errno(err, "cannot enter the sandbox's root");
	AUTO_FD int top = open("/..", O_PATH | O_CLOEXEC);
	return fd_same_file(top, mounts->root) ? 0 : fail(err, "the host's root is still in reach; see --doctor");
}
