/* --snapshot and --remove-snapshot. */
#include <sys/param.h>

#include "base/sys/clock.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "cmd/project/open.h"
#include "cmd/ui/json.h"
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
static int get_hold(struct context *context, struct project *project, struct timespec *start, struct error *err)
{
	enum { PATIENCE_MILLISECONDS = 10000, PAUSE_MICROSECONDS = 10000 };
	struct sandbox *sandbox = &project->files.sandbox;
	int64_t deadline = clock_milliseconds() + PATIENCE_MILLISECONDS;
	bool running;
	while (!(running = is_running(sandbox, start)) && !sandbox_reserve(sandbox) && clock_timeout(deadline))
		usleep(PAUSE_MICROSECONDS);
	if ((!running && project_lock(project, false, err) < 0) ||
	    project_open(project, &context->owner, context->report, err) < 0)
		return -1;
	return running ? 1 : lifecycle_normalize(project, err);
}

static int check(const struct policy *policy, const struct sandbox *sandbox, struct error *err)
{
	if (sandbox->dir < 0)
		return fail(err, "%s has no sandbox; --list shows those that there are", sandbox->label);
	bool exists = policy->label && snapshot_exists(sandbox->dir, policy->label);
	if (policy->action == ACTION_REMOVE_SNAPSHOT && !exists)
		return fail(err, "%s has no snapshot %s; --list=snapshots shows them", sandbox->label,
			    policy->label);
	if (policy->action == ACTION_SNAPSHOT && exists && !policy->force)
		return fail(err, "%s has a snapshot %s already; give another label, or add --force to replace it",
			    sandbox->label, policy->label);
	return 0;
}

static char *choose_label(const struct policy *policy, const struct sandbox *sandbox)
{
	return policy->label ? xstrdup(policy->label) : snapshots_next_label(sandbox->dir, "");
}

/* Returns 1 if the run has ended meanwhile, which may have left the draft between two states. */
static int fill_draft(struct context *context, struct project *project, const struct timespec *start, int snapshots,
		      struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	struct timespec after;
	AUTO_FD int draft = dir_ensure(snapshots, SNAPSHOT_DRAFT);
	if (draft < 0)
		return fail_errno(err, "cannot make a snapshot in %s", sandbox->path);
	int still = snapshot_take(project, start, draft, err);
	if (start && !(running_since(sandbox, &after) && nanoseconds(after) == nanoseconds(*start))) {
		error_free(err);
		return 1;
	}
	if (still == 0)
		report_warning(
			context->report,
			"the run kept writing, so the snapshot may hold files from different moments, or half written");
	if (still >= 0 && file_exists(sandbox->dir, THROWAWAY))
		report_warning(context->report,
			       "the snapshot has none of what this run writes, since its mode drops that");
	return MIN(still, 0);
}

/* As everywhere, the sandbox's lock comes before that of its snapshots. Returns 1 to be called again. */
static int try_taking(struct context *context, struct project *project, char **label, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	struct timespec start;
	int running = get_hold(context, project, &start, err);
	if (running < 0)
		return -1;
	AUTO_FD int snapshots = snapshots_open(sandbox->dir);
	if (snapshots < 0)
		return fail_errno(err, "cannot open %s/" SNAPSHOTS, sandbox->path);
	replace_text(label, choose_label(context->policy, sandbox));
	int result = check(context->policy, sandbox, err) < 0
			     ? -1
			     : fill_draft(context, project, running ? &start : NULL, snapshots, err);
	if (result == 0 && snapshot_publish(snapshots, *label) < 0)
		result = fail_errno(err, "cannot keep the snapshot in %s", sandbox->path);
	tree_remove(snapshots, SNAPSHOT_DRAFT);
	return result;
}

static int git_apply_changes(struct context *context, struct project *project, char **label, struct error *err)
{
	struct sandbox *sandbox = &project->files.sandbox;
	if (context->policy->action == ACTION_REMOVE_SNAPSHOT) {
		AUTO_FD int snapshots = snapshots_open(sandbox->dir);
		if (snapshots < 0 || snapshot_remove(snapshots, *label) < 0)
			return fail_errno(err, "cannot remove the snapshot %s of %s", *label, sandbox->label);
		return 0;
	}
	int result;
	do
		result = try_taking(context, project, label, err);
	while (result > 0);
	sandbox_unlock(sandbox);
	return result;
}

static int act_on(struct context *context, struct project *project, json_t *results, struct error *err)
{
	const struct policy *policy = context->policy;
	const struct sandbox *sandbox = &project->files.sandbox;
	bool removes = policy->action == ACTION_REMOVE_SNAPSHOT;
	AUTO_FREE char *label = choose_label(policy, sandbox);
	if (!policy->dry_run && git_apply_changes(context, project, &label, err) < 0)
		return -1;

	static const char *const verbs[2][2] = { { "saved", "would save" }, { "removed", "would remove" } };
	report_note(context->report, "%s the snapshot %s of %s", verbs[removes][policy->dry_run], label,
		    sandbox->label);
	json_t *result = json_sandbox_result(sandbox, verbs[removes][0], true);
	json_object_set_new(result, "label", json_string(label));
	return json_array_append_new(results, result);
}

int cmd_snapshot(struct context *context, struct error *err)
{
	AUTO(projects) projects = { 0 };
	json_auto_t *results = json_array();
	owner_override_modes(&context->owner);
	if (project_access_find(context, &projects, NULL, err) < 0)
		return -1;
	vec_each(project, &projects)
		if (check(context->policy, &project->files.sandbox, err) < 0)
			return -1;
	vec_each(project, &projects)
		if (act_on(context, project, results, err) < 0)
			return -1;
	if (context->policy->json)
		json_print(&context->view, json_pack("{sO}", "projects", results));
	return 0;
}
