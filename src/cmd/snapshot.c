/* --snapshot, of a sandbox or a box. */
#include <sys/param.h>

#include "base/sys/clock.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "cmd/project/targets.h"
#include "cmd/ui/summary.h"
#include "state/lock.h"
#include "state/running.h"
#include "state/snapshots.h"
#include "sync/lifecycle.h"
#include "sync/snapshot.h"

static bool is_running(const struct sandbox *sandbox, struct timespec *start)
{
	return sandbox_holder(sandbox) && running_since(sandbox, start);
}

/* Another action, or a run that is starting or ending, gets a while to be done. Returns 1 if it is running. */
static int lock_unless_running(struct context *context, struct project *project, struct timespec *start,
			       struct error *err)
{
	enum { WAIT_MILLISECONDS = 10000, PAUSE_MICROSECONDS = 10000 };
	struct sandbox *sandbox = &project->files.sandbox;
	int64_t deadline = clock_milliseconds() + WAIT_MILLISECONDS;
	bool running;
	while (!(running = is_running(sandbox, start)) && !sandbox_reserve(sandbox) && clock_timeout(deadline))
		usleep(PAUSE_MICROSECONDS);
	if ((!running && project_lock(project, false, err) < 0) ||
	    project_open(project, &context->owner, context->report, err) < 0)
		return -1;
	return running ? 1 : lifecycle_normalize(project, err);
}

static int check_label(const struct policy *policy, struct target target, struct error *err)
{
	if (policy->label && snapshot_exists(target_dir(target), policy->label) && !policy->force)
		return fail(err, "%s has a snapshot %s already; give another label, or add --force to replace it",
			    target_label(target), policy->label);
	return 0;
}

static char *choose_label(const struct policy *policy, struct target target)
{
	return policy->label ? xstrdup(policy->label) : snapshots_next_label(target_dir(target), "");
}

/*
 * start is when the sandbox's run began, or NULL. Returns 1 if that run has ended meanwhile, which may have left
 * the draft between two states.
 */
static int fill_draft(struct context *context, struct target target, const struct timespec *start, int snapshots,
		      const char *label, struct error *err)
{
	struct timespec after;
	AUTO(store) opened = STORE_INIT;
	/* Undoing the restore of a box moves the files of such a snapshot into the box, where they are written to.
	 */
	struct store *store = text_after(label, DISPLACED_PREFIX) ? NULL : &opened;
	AUTO_FD int draft =
		store && store_open(store, target_dir(target)) < 0 ? -1 : dir_ensure(snapshots, SNAPSHOT_DRAFT);
	int stable = draft < 0    ? -1
		     : target.box ? box_snapshot(target.box, store, draft, &context->owner, context->report)
				  : snapshot_take(target.project, start, store, draft, err);
	if (stable < 0 && !err->text)
		return fail_errno(err, "cannot make a snapshot of %s", target_label(target));
	if (start &&
	    !(running_since(&target.project->files.sandbox, &after) && nanoseconds(after) == nanoseconds(*start))) {
		error_free(err);
		return 1;
	}
	if (stable == 0)
		report_warning(
			context->report,
			"%s run kept writing, so the snapshot may hold files from different moments, or half written",
			target.box ? "a" : "the");
	if (stable >= 0 && file_exists(target_dir(target), THROWAWAY))
		report_warning(context->report,
			       "the snapshot has none of what this run writes, since its mode drops that");
	return MIN(stable, 0);
}

/* As everywhere, the target's lock comes before that of its snapshots. Returns 1 to be called again. */
static int try_snapshot(struct context *context, struct target target, char **label, struct error *err)
{
	struct timespec start = { 0 };
	int running = target.box ? 0 : lock_unless_running(context, target.project, &start, err);
	if (running < 0)
		return -1;
	AUTO_FD int snapshots = snapshots_open(target_dir(target));
	if (snapshots < 0)
		return fail_errno(err, "cannot open the snapshots of %s", target_label(target));
	replace_text(label, choose_label(context->policy, target));
	int result = check_label(context->policy, target, err) < 0
			     ? -1
			     : fill_draft(context, target, running ? &start : NULL, snapshots, *label, err);
	if (result == 0 && snapshot_publish(snapshots, *label) < 0)
		result = fail_errno(err, "cannot make a snapshot of %s", target_label(target));
	tree_remove(snapshots, SNAPSHOT_DRAFT);
	snapshot_release_files(context->policy, target_dir(target));
	return result;
}

int cmd_snapshot(struct context *context, struct error *err)
{
	const struct policy *policy = context->policy;
	AUTO(targets) targets = TARGETS_INIT;
	owner_override_modes(&context->owner);
	if (targets_find(&targets, context, false, err) < 0)
		return -1;
	vec_each(target, &targets)
		if (check_label(policy, *target, err) < 0)
			return -1;
	vec_each(target, &targets) {
		AUTO_FREE char *label = choose_label(policy, *target);
		for (int again = !policy->dry_run; again;)
			if ((again = try_snapshot(context, *target, &label, err)) < 0)
				return -1;
		if (!target->box)
			sandbox_unlock(&target->project->files.sandbox);
		report_note(context->report, "%s the snapshot %s of %s", policy->dry_run ? "would save" : "saved",
			    label, target_label(*target));
		if (!target->box)
			summary_record(target->project, "snapshot", label);
		targets_add_result(&targets, *target, "saved", true, label);
	}
	targets_print_results(&targets, context);
	return 0;
}
