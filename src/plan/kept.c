#include "plan/kept.h"

#include "base/path.h"

/* Whether a mount at dir would hide nothing, and take only writes that would fail or be dropped otherwise. */
static bool is_vacant(const struct plan *plan, const struct facts *facts, const char *dir)
{
	const struct step *parent = plan_parent(plan, dir);
	if (plan_has_place(plan, dir))
		return false;
	return !parent || parent->kind == STEP_TMPFS ||
	       (parent->roomy && step_is_overlay(parent) && !strv_has(&facts->image_dirs, dir));
}

/* One mount serves for all the directories below it. */
static void keep_above(struct plan *plan, const struct facts *facts, const char *project)
{
	static const struct origin above = { RANK_BUILT_IN, "above a project" };
	const char *home = facts->user->real_home;
	const char *end = project + (path_inside(project, home) ? strlen(home) : 0);
	while ((end = strchr(end + 1, '/'))) {
		AUTO_FREE char *dir = xstrndup(project, (size_t)(end - project));
		if (is_vacant(plan, facts, dir))
			plan_add(plan, STEP_KEPT, dir, NULL, above)->mode = 0755;
	}
	/* The root stays read-only unless nothing else is beside the project. */
	if (!strchr(project + 1, '/') && !plan_has_place(plan, "/"))
		plan_add(plan, STEP_KEPT, "/", NULL, above)->mode = 0755;
}

static void show_entry(struct plan *plan, const struct host_mount *entry)
{
	const struct step *parent = plan_parent(plan, entry->dest);
	vec_each(step, &plan->steps)
		if (path_within(step->dest, entry->dest) ||
		    (step->kind == STEP_SYMLINK && path_within(entry->dest, step->dest)))
			return;
	if (!parent || parent->kind == STEP_KEPT || parent->kind == STEP_TMPFS ||
	    (parent->roomy && step_is_overlay(parent)))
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
