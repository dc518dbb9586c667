#include "run/grants/mount.h"

#include "base/path.h"
#include "base/text.h"
#include "grants/grant.h"
#include "plan/filesystem.h"
#include "sandbox/extend.h"

#define RESTART "so it needs a restart; end the run, and give the mount to --resume"

static bool is_same_step(const struct step *a, const struct step *b)
{
	return a->kind == b->kind && streq(a->dest, b->dest) && same_text(a->source, b->source);
}

/* Returns whether there is anything to add. A mount would hide what the sandbox has at or below its place. */
static int check_place(const struct plan *running, const struct plan *plan, const char *place, struct error *err)
{
	const struct step *top = NULL;
	vec_each(step, &plan->steps)
		if (streq(step->dest, place))
			top = step;
	if (!top) /* A mount above shows it already. */
		return 0;
	vec_each(step, &running->steps) {
		if (step->kind == STEP_RO && is_same_step(step, top))
			return 0;
		if (path_within(step->dest, place))
			return fail(err, "--mount-ro: a mount at %s would cover the sandbox's %s, " RESTART, place,
				    step->dest);
	}
	return 1;
}

static int choose_places(const struct plan *running, const struct plan *plan, const struct facts *facts,
			 const struct mount_rules *wanted, struct strv *places, struct error *err)
{
	AUTO(strv) all = { 0 };
	vec_each(rule, wanted)
		strv_take(&all, plan_place_of(facts, rule->dest));
	strv_sort_unique(&all);
	vec_each(place, &all) {
		int is_new = path_within_any(*place, places) ? 0 : check_place(running, plan, *place, err);
		if (is_new < 0)
			return -1;
		if (is_new)
			strv_add(places, *place);
	}
	return 0;
}

int mounts_grant(const struct supervision *run, pid_t init, const struct mount_rules *all,
		 const struct mount_rules *wanted, struct error *err)
{
	/* The kernel locks only the mounts that were there when the command got its capabilities. */
	if (run->plan->capabilities)
		return fail(err, "--mount-ro: with --cap-add the command could make it writable, " RESTART);

	const struct facts *first = run->facts;
	struct policy policy = *first->policy;
	policy.mounts = (struct mount_rules){ 0 };
	vec_each(rule, &first->policy->mounts)
		vec_push(&policy.mounts, *rule);
	vec_each(rule, all) {
		vec_push(&policy.mounts, *rule);
		vec_last(&policy.mounts)->if_missing = MISSING_SKIP;
	}
	vec_each(rule, wanted)
		vec_push(&policy.mounts, *rule);

	AUTO(facts)
	facts = { first->user, &policy, first->projects, first->environment, first->stand_in, first->root };
	facts.session = first->session;
	strv_extend(&facts.git_dirs, &first->git_dirs);
	AUTO(plan) plan = { 0 };
	AUTO(strv) places = { 0 };
	struct report repeats = { VERBOSITY_SILENT };
	if (facts_gather(&facts, &repeats, err) < 0 || grants_apply(&plan, &facts, &repeats, err) < 0 ||
	    plan_filesystem(&plan, &facts, err) < 0 ||
	    choose_places(run->plan, &plan, &facts, wanted, &places, err) < 0)
		return -1;
	for (size_t i = plan.steps.len; i > 0; i--)
		if (!path_within_any(plan.steps.items[i - 1].dest, &places))
			plan_remove(&plan, i - 1);
	plan_order(&plan);
	return places.len ? extend_mounts(init, run->plan, &plan, &places, err) : 0;
}
