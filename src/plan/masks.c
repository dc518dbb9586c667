#include "plan/masks.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"

/* Where a step shows a host path, for the caller to free; or NULL. */
static char *place_in(const struct step *step, const char *path)
{
	const char *rest = step_shows_host(step) ? path_below(path, step->source) : NULL;
	return rest ? path_join(step->dest, rest) : NULL;
}

/* Whether nothing else is mounted at place, or between it and the step. */
static bool is_exposed(const struct plan *plan, const struct step *step, const char *place)
{
	return plan_parent(plan, place) == step && !plan_has_place(plan, place);
}

static void add_entries(struct plan *plan, const struct facts *facts, const struct host_secret *secret,
			const char *dir, struct origin origin)
{
	AUTO_FREE char *source = path_parent(secret->path);
	vec_each(entry, &secret->neighbours) {
		const struct host_secret *hidden = facts_hides(facts, entry->path, source);
		AUTO_FREE char *place = path_join(dir, path_name(entry->path));
		if (plan_has_place(plan, place))
			continue;
		if (entry->target)
			plan_add(plan, STEP_SYMLINK, place, entry->target, origin);
		else if (!hidden)
			plan_add(plan, STEP_RO, place, entry->path, origin)->mode = entry->type;
		else if (entry->type == S_IFDIR)
			plan_add(plan, STEP_RO_TMPFS, place, NULL, hidden->origin)->mode = 0555;
	}
}

/*
 * A mask comes off when the host saves the file by rename, as git does with its credentials. So a directory that is
 * shown read-only is rebuilt, entry by entry, without that file.
 */
static void leave_out(struct plan *plan, const struct facts *facts, const struct host_secret *secret)
{
	AUTO_FREE char *source = path_parent(secret->path);
	for (size_t i = plan->steps.len; i > 0; i--) {
		const struct step *step = &plan->steps.items[i - 1];
		AUTO_FREE char *place =
			step->kind == STEP_RO && !step->system ? place_in(step, secret->path) : NULL;
		if (!place || !is_exposed(plan, step, place) || facts_hides(facts, source, step->source))
			continue;
		AUTO_FREE char *dir = path_parent(place);
		struct origin origin = step->origin;
		if (streq(step->dest, dir))
			plan_remove(plan, i - 1);
		plan_add(plan, STEP_RO_TMPFS, dir, NULL, secret->origin)->mode = 0755;
		add_entries(plan, facts, secret, dir, origin);
	}
}

/*
 * A command that moved a directory above a secret would find it unmasked in the next run. A mount point cannot be
 * moved, so each such directory becomes one; the loop reaches the steps that it adds, and so goes down the path.
 */
static void pin_parents(struct plan *plan, const struct facts *facts, const struct host_secret *secret)
{
	for (size_t i = 0; i < plan->steps.len; i++) {
		const struct step *step = &plan->steps.items[i];
		const char *rest = step->kind == STEP_RW ? path_below(secret->path, step->source) : NULL;
		if (!rest || !strchr(rest, '/'))
			continue;
		AUTO_FREE char *name = xstrndup(rest, strcspn(rest, "/"));
		AUTO_FREE char *source = path_join(step->source, name);
		AUTO_FREE char *place = path_join(step->dest, name);
		if (is_exposed(plan, step, place) && !facts_hides(facts, source, step->source))
			plan_add(plan, STEP_RW, place, source, secret->origin)->mode = S_IFDIR;
	}
}

/* Masks a secret in each mount that would show it, unless the user asked for that very path. */
static void cover(struct plan *plan, const struct host_secret *secret)
{
	size_t count = plan->steps.len;
	for (size_t i = 0; i < count; i++) {
		const struct step *step = &plan->steps.items[i];
		AUTO_FREE char *place = place_in(step, secret->path);
		if (!place || !is_exposed(plan, step, place))
			continue;
		bool needs_mountpoints = false; /* which a mask cannot hold */
		vec_each(other, &plan->steps)
			needs_mountpoints |= other->kind != STEP_MASK && path_inside(other->dest, place);
		plan_add(plan, needs_mountpoints ? STEP_RO_TMPFS : STEP_MASK, place, NULL, secret->origin)->mode =
			0700;
	}
}

void plan_masks(struct plan *plan, const struct facts *facts)
{
	vec_each(secret, &facts->secrets) {
		if (secret->neighbours.len)
			leave_out(plan, facts, secret);
		pin_parents(plan, facts, secret);
	}
	vec_each(secret, &facts->secrets)
		cover(plan, secret);
}
