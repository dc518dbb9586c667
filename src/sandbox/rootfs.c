#include "sandbox/rootfs.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/mount.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "plan/host/kernel.h"

enum { INERT = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV };

struct trees trees_for(const struct plan *plan)
{
	struct trees trees = { xcalloc(plan->steps.len, sizeof(int)), plan->steps.len };
	for (size_t i = 0; i < trees.len; i++)
		trees.fds[i] = -1;
	return trees;
}

void trees_free(struct trees *trees)
{
	for (size_t i = 0; i < trees->len; i++)
		close_fd(&trees->fds[i]);
	free(trees->fds);
	*trees = (struct trees){ 0 };
}

int root_isolate(struct error *err)
{
	if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0)
		return 0;
	error_set_errno(err, "cannot mount in a user namespace");
	return advise_namespaces(err);
}

static int new_tmpfs(mode_t mode, unsigned attributes)
{
	AUTO_FREE char *option = xasprintf("mode=%o", mode);
	return mount_new("tmpfs", ARGV(option), attributes);
}

static int clone_source(const struct step *step, unsigned attributes)
{
	AUTO_FD int source = open_without_links(step->source);
	return source < 0 ? -1 : mount_clone(source, "", attributes);
}

static int clone_kept(struct places *places, const struct plan *plan, const struct step *step)
{
	AUTO_FD int tree = places_clone_kept(places, plan->kept, step->dest, step->mode, INERT);
	if (tree < 0 || (step->is_home && kept_mounts_note(places->kept, MADE_HOME, step->dest) < 0))
		return -1;
	if (step->is_scratch && (kept_mounts_note(places->kept, MADE_SCRATCH, step->dest) < 0 ||
				 fchmodat(tree, ".", step->mode, 0) < 0))
		return -1;
	return take_fd(&tree);
}

static int make_tree(struct places *places, const struct plan *plan, const struct step *step)
{
	switch (step->kind) {
	case STEP_KEPT:
		return clone_kept(places, plan, step);
	case STEP_RO:
		return clone_source(step, INERT | MOUNT_ATTR_RDONLY);
	case STEP_RW:
		return clone_source(step, INERT);
	case STEP_DEVICE:
		/* Read-only stops chmod of the host's node, and not writing to the device. */
		return clone_source(step, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC | MOUNT_ATTR_RDONLY);
	case STEP_TMPFS:
	case STEP_RO_TMPFS:
		return new_tmpfs(step->mode, step->unflagged ? MOUNT_ATTR_NOSUID : INERT);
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
	       (step->kind != STEP_TMPFS || step->unflagged);
}

/* All sources are opened before anything is attached, so that no mount can change what a source's path means. */
static int make_trees(struct places *places, const struct plan *plan, struct trees *trees, struct error *err)
{
	vec_each(step, &plan->steps) {
		int *tree = &trees->fds[step->order];
		if (*tree >= 0 || !has_tree(step) || (*tree = make_tree(places, plan, step)) >= 0)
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

int root_mask(int target)
{
	struct stat status;
	if (fstat(target, &status) < 0)
		return -1;
	AUTO_FD int cover = S_ISDIR(status.st_mode) ? new_tmpfs(0555, INERT | MOUNT_ATTR_RDONLY)
						    : mount_clone(AT_FDCWD, "/dev/null", INERT | MOUNT_ATTR_RDONLY);
	return cover < 0 ? -1 : mount_attach(cover, target);
}

static int add_mask(const struct places *places, const struct step *step)
{
	AUTO_FD int target = place_open(places, step->dest, 0);
	if (target < 0) /* An overlay or another mask hides it already. */
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
	return root_mask(target);
}

static int add_symlink(const struct places *places, const struct step *step)
{
	AUTO_FREE char *real = NULL;
	AUTO_FD int parent = place_open_parent(places, step->dest, &real);
	bool is_kept = parent >= 0 && places_keep(places, parent);
	if (parent < 0 || (is_kept && kept_mounts_expect_link(places->kept, parent, real) < 0))
		return -1;
	if (!(is_kept || places_have_room(places, parent)) || symlinkat(step->source, parent, path_name(real)) == 0)
		return 0;
	return errno == EEXIST && !places_owns(places, parent) ? 0 : -1;
}

static int write_new(int dir, const char *name, const struct step *step)
{
	AUTO_FD int file =
		openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, step->mode ? step->mode : 0644);
	return file < 0 ? -1 : write_all(file, step->source, step->size ? step->size : strlen(step->source));
}

/* The file is made in a tmpfs, since the root may be a box, which would keep it. */
static int add_file(const struct places *places, const struct step *step, int tmpfs)
{
	static const char scratch[] = ".file";
	AUTO_FREE char *real = NULL;
	AUTO_FD int parent = place_open_parent(places, step->dest, &real);
	if (parent < 0)
		return -1;
	int in_place = places_keep(places, parent) ? kept_mounts_expect_file(places->kept, parent, real)
						   : places_owns(places, parent);
	if (in_place)
		return in_place < 0 ? -1 : write_new(parent, path_name(real), step);

	AUTO_FD int target = place_open(places, step->dest, S_IFREG);
	if (target < 0 || write_new(tmpfs, scratch, step) < 0)
		return -1;
	AUTO_FD int tree = mount_clone(tmpfs, scratch, INERT | MOUNT_ATTR_RDONLY);
	return tree < 0 || mount_attach(tree, target) < 0 ? -1 : unlinkat(tmpfs, scratch, 0);
}

/*
 * Prevents a command from filling the memory once for each scratch directory: all are parts of one tmpfs, which
 * takes half of it at most. Only an attached mount can be cloned, so the whole lies under the first of its parts.
 */
static int clone_scratch(struct places *places, const struct step *step, int target)
{
	if (!places->has_scratch) {
		places->scratch = new_tmpfs(0700, INERT);
		places->has_scratch = true;
		if (places->scratch < 0 || mount_attach(places->scratch, target) < 0 ||
		    places_own(places, places->scratch) < 0)
			return -1;
	}
	AUTO_FREE char *name = xasprintf("%zu", step->order);
	if (mkdirat(places->scratch, name, 0) < 0 || fchmodat(places->scratch, name, step->mode, 0) < 0)
		return -1;
	return mount_clone(places->scratch, name, 0);
}

static int add_tree(struct places *places, const struct step *step, int *made)
{
	bool is_file = step_shows_host(step) && step->mode != S_IFDIR;
	AUTO_FD int target = place_open(places, step->dest, is_file ? S_IFREG : MOUNT_POINT);
	if (target < 0 && errno == ELOOP && step->kind == STEP_TMPFS && streq(step->dest, "/var/tmp"))
		return 0; /* Some images make it a link to /tmp. */
	if (target < 0)
		return -1;
	bool is_new = *made < 0;
	int tree = is_new ? (*made = clone_scratch(places, step, target)) : *made;
	if (tree < 0 || mount_attach(tree, target) < 0 || (step->roomy && places_add_room(places, tree) < 0))
		return -1;
	if (step->is_project && places->kept && kept_mounts_note(places->kept, MADE_PROJECT, step->dest) < 0)
		return -1;
	/* The supervisor keeps a read-only overlay fresh by writing to the mount below. */
	AUTO_FD int cover = step->read_only ? mount_clone(tree, "", MOUNT_ATTR_RDONLY) : -1;
	if (step->read_only && (cover < 0 || mount_attach(cover, tree) < 0))
		return -1;
	/* For the home that only saves time: most places lie in it. */
	if ((places->roomy.len || step->is_home) &&
	    places_mark(places, step->dest, step->read_only ? cover : tree) < 0)
		return -1;
	return !is_new && (step->kind == STEP_TMPFS || step->kind == STEP_RO_TMPFS) ? places_own(places, tree) : 0;
}

static int show_image_entry(struct places *places, int image, const char *dest)
{
	struct stat status;
	const char *name = path_name(dest);
	if (file_status(image, name, &status) < 0)
		return -1;
	AUTO_FREE char *link = S_ISLNK(status.st_mode) ? link_read(image, name) : NULL;
	if (S_ISLNK(status.st_mode))
		return link ? add_symlink(places, &(struct step){ .dest = (char *)dest, .source = link }) : -1;
	AUTO_FD int tree = mount_clone(image, name, 0);
	AUTO_FD int target =
		tree < 0 ? -1 : place_open(places, dest, S_ISDIR(status.st_mode) ? MOUNT_POINT : S_IFREG);
	return target < 0 || mount_attach(tree, target) < 0 ? -1 : places_add_room(places, tree);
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
static int add_over_image(struct places *places, const struct plan *plan, const struct step *step, int *tree)
{
	AUTO(strv) names = { 0 };
	bool is_root = streq(step->dest, "/");
	AUTO_FD int place = is_root ? dup_fd(places->root) : place_open(places, step->dest, MOUNT_POINT);
	AUTO_FD int image = place < 0 ? -1 : dir_open(place, ".");
	if (image < 0 || dir_list(image, &names) < 0)
		return -1;
	if (is_root ? mount_attach(*tree, place) < 0 || replace_fd(&places->root, dup_fd(*tree)) < 0
		    : add_tree(places, step, tree) < 0)
		return -1;
	vec_each(name, &names) {
		AUTO_FREE char *dest = path_join(step->dest, *name);
		if (!is_replaced(plan, dest) && show_image_entry(places, image, dest) < 0)
			return -1;
	}
	return 0;
}

/* Another root than the empty one goes into a directory of that, which is left behind with the host's mounts. */
static int add_root(struct places *places, const struct step *step, int tree)
{
	AUTO_FD int target = dir_ensure(places->root, "root");
	if (target < 0 || mount_attach(tree, target) < 0 || (step->roomy && places_add_room(places, tree) < 0))
		return -1;
	places->has_other_root = true;
	return replace_fd(&places->root, dup_fd(tree)) < 0 ? -1 : 0;
}

static int add_step(struct places *places, const struct step *step, int *tree, int tmpfs)
{
	switch (step->kind) {
	case STEP_SYMLINK:
		return add_symlink(places, step);
	case STEP_FILE:
		return add_file(places, step, tmpfs);
	case STEP_MASK:
		return add_mask(places, step);
	default:
		return streq(step->dest, "/") ? add_root(places, step, *tree) : add_tree(places, step, tree);
	}
}

static int seal(const struct places *places, const struct step *step)
{
	AUTO_FD int tmpfs = place_open(places, step->dest, 0);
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

int root_build(struct places *places, const struct plan *plan, struct trees *trees, struct error *err)
{
	if (make_trees(places, plan, trees, err) < 0)
		return -1;

	/* Stacked on the old root, which absolute paths go on meaning until the pivot. */
	AUTO_FD int old_root = open("/", O_PATH | O_CLOEXEC);
	AUTO_FD int tmpfs = new_tmpfs(0755, INERT);
	places->root = tmpfs < 0 ? -1 : dup_fd(tmpfs);
	if (old_root < 0 || places->root < 0 || mount_attach(places->root, old_root) < 0 ||
	    places_own(places, places->root) < 0)
		return fail_errno(err, "cannot mount the sandbox's root");

	vec_each(step, &plan->steps) {
		AUTO_FD int tree = take_fd(&trees->fds[step->order]);
		if ((step->covers_image ? add_over_image(places, plan, step, &tree)
					: add_step(places, step, &tree, tmpfs)) < 0)
			return plan->steps.items->roomy
				       ? fail_in_root(plan, step->dest,
						      errno == ELOOP ? "the way holds a link" : strerror(errno),
						      err)
				       : fail_step(step, err);
	}
	const char *covered = places_find_covered(places);
	if (covered && !plan->steps.items->roomy)
		return fail(err, "a link leads a mount over %s; give that mount another DEST", covered);
	if (covered)
		return fail_in_root(plan, covered, "a link leads another mount over it", err);
	vec_each(step, &plan->steps)
		if (step->kind == STEP_RO_TMPFS && seal(places, step) < 0)
			return fail_step(step, err);
	if (places->kept && kept_mounts_finish(places->kept) < 0)
		return fail_errno(err, "cannot write in %s", plan->kept);
	return 0;
}

/*
 * After the pivot the old root lies on the new one. On top of that is the empty root, unless that is
 * the new one.
 */
int root_enter(const struct places *places, struct error *err)
{
	bool is_empty_root = !places->has_other_root;
	if ((is_empty_root && mount_restrict(places->root, MOUNT_ATTR_RDONLY) < 0) || fchdir(places->root) < 0 ||
	    syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0 ||
	    (!is_empty_root && umount2(".", MNT_DETACH) < 0) || chdir("/") < 0)
		return fail_errno(err, "cannot enter the sandbox's root");
	AUTO_FD int top = open("/..", O_PATH | O_CLOEXEC);
	return fd_same_file(top, places->root) ? 0 : fail(err, "the host's root is still in reach; see --doctor");
}
