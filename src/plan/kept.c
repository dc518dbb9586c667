#include "plan/kept.h"

#include "base/path.h"
#include "base/text.h"

static const struct origin above = { RANK_BUILT_IN, "above a project" };

static bool is_image(const struct step *step)
{
	return step && step->is_image && step_is_overlay(step);
}

/* Whether a write in the directory that this step provides would fail or be dropped, with nothing of the host's. */
static bool is_vacant(const struct step *step)
{
	return !step || step->kind == STEP_TMPFS || is_image(step);
}

/* One mount serves for all the directories below it, but for those that it leaves to an image. */
static void keep_directory(struct plan *plan, const struct facts *facts, const char *dir)
{
	const struct step *parent = plan_parent(plan, dir);
	bool is_in_image = is_image(parent) || (parent && parent->covers_image);
	if (plan_has_place(plan, dir) || !(is_vacant(parent) || is_in_image))
		return;
	struct step *step = plan_add(plan, STEP_KEPT, dir, NULL, above);
	step->mode = 0755;
	step->covers_image = is_in_image && strv_has(&facts->image_dirs, dir);
}

/* For a project right in the root, which otherwise stays read-only, or the image's. */
static void keep_root(struct plan *plan, const struct facts *facts, const char *project)
{
	if (!is_image(plan_parent(plan, project))) {
		keep_directory(plan, facts, "/");
		return;
	}
	struct step *step = plan_add(plan, STEP_KEPT, "/", NULL, above);
	step->mode = 0755;
	step->covers_image = true;
}

/* Scratch space with a project right in it has to be on disk, or a work tree beside that would be lost. */
static void keep_scratch(struct plan *plan, const char *dir)
{
	vec_each(step, &plan->steps)
		if (step->kind == STEP_TMPFS && streq(step->dest, dir) &&
		    text_is_one_of(dir, ARGV("/tmp", "/var/tmp"))) {
			step->kind = STEP_KEPT;
			step->is_scratch = true;
			step->origin = above;
		}
}

static void keep_above(struct plan *plan, const struct facts *facts, const char *project)
{
	const char *home = facts->user->real_home;
	AUTO_FREE char *nearest = path_parent(project);
	keep_scratch(plan, nearest);
	if (streq(nearest, "/"))
		keep_root(plan, facts, project);
	const char *end = project + (path_inside(project, home) ? strlen(home) : 0);
	while ((end = strchr(end + 1, '/'))) {
		AUTO_FREE char *dir = xstrndup(project, (size_t)(end - project));
		keep_directory(plan, facts, dir);
	}
}

static void show_entry(struct plan *plan, const struct host_mount *entry)
{
	const struct step *parent = plan_parent(plan, entry->dest);
	vec_each(step, &plan->steps)
		if (path_within(step->dest, entry->dest) ||
		    (step->kind == STEP_SYMLINK && path_within(entry->dest, step->dest)))
			return;
	if (is_vacant(parent) || parent->kind == STEP_KEPT)
		plan_add(plan, entry->kind == MOUNT_RW ? STEP_RW : STEP_RO, entry->dest, entry->source,
			 entry->origin)
			->mode = entry->type;
}

void plan_kept(struct plan *plan, const struct facts *facts)
{
	plan->kept = facts->kept;
	vec_each(step, &plan->steps)
		if (facts->kept && step->is_home)
			step->kind = STEP_KEPT;
	vec_each(project, facts->projects)
		if (facts->kept)
			keep_above(plan, facts, *project);
	vec_each(entry, &facts->kept_entries)
		show_entry(plan, entry);
}
