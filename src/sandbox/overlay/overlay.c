#include "sandbox/overlay/overlay.h"

#include <errno.h>
#include <stdio.h>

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

/* The kernel makes these directories with no permissions. Each start meets them for each store, so none is listed.
 */
static void remove_volatile_mark(int work)
{
	for (const char *const *dir = ARGV("work", "work/incompat", "work/incompat/volatile"); *dir; dir++)
		if (fchmodat(work, *dir, S_IRWXU, 0) < 0)
			return;
	unlinkat(work, "work/incompat/volatile/dirty", 0);
	if (unlinkat(work, "work/incompat/volatile", AT_REMOVEDIR) < 0 ||
	    unlinkat(work, "work/incompat", AT_REMOVEDIR) < 0)
		tree_remove(work, "work/incompat");
}

void overlay_clean_work(const struct overlay *overlay)
{
	AUTO_FREE char *path = path_join(overlay->dir, "work");
	AUTO_FD int work = dir_open(AT_FDCWD, path);
	if (work < 0)
		return;
	if (unlinkat(work, "spent", AT_REMOVEDIR) < 0)
		tree_remove(work, "spent");
	if (overlay->engine == ENGINE_KERNEL)
		remove_volatile_mark(work);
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
