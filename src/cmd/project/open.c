#include "cmd/project/open.h"

#include <errno.h>

#include "base/text.h"
#include "base/words.h"
#include "cmd/project/find.h"
#include "cmd/project/moved.h"
#include "cmd/project/paths.h"
#include "cmd/project/running.h"
#include "state/lock.h"
#include "state/rootfs_record.h"
#include "state/running.h"
#include "state/sandbox_list.h"
#include "sync/files/sync.h"
#include "sync/lifecycle.h"
#include "sync/live/live.h"

/* The names of the project's other sandboxes, or of those that hold something. The caller frees them. */
static char *other_names(const struct context *context, const struct sandbox *sandbox, bool with_layer)
{
	AUTO(sandbox_list) sandboxes = { 0 };
	AUTO(strv) names = { 0 };
	sandbox_list_load(&sandboxes, &context->state, sandbox->project);
	vec_each(entry, &sandboxes)
		if (!streq(entry->name, sandbox->name) && (entry->has_layer || !with_layer))
			strv_add(&names, entry->name);
	return words_join(&names, ", ");
}

/* Someone who mistypes a name, or forgets it, must not be left believing that nothing is pending. */
static int check_name(const struct context *context, const struct sandbox *sandbox, struct error *err)
{
	const struct action_info *action = action_of(context->policy);
	if (action->creates_sandbox || sandbox_has_layer(sandbox))
		return 0;
	bool is_unknown = sandbox->dir < 0 && !streq(sandbox->name, DEFAULT_NAME);
	if (!is_unknown && (context->policy->name || action->no_name_hint || sandbox_holder(sandbox)))
		return 0;
	AUTO_FREE char *names = other_names(context, sandbox, !is_unknown);
	if (is_unknown)
		return fail(err, "there is no sandbox %s; %s%s", sandbox->label,
			    *names ? "that project has: " : "--list shows those that there are", names);
	if (*names)
		report_note(context->report,
			    "%s has changes or runs in other sandboxes; add --name with one of: %s", sandbox->label,
			    names);
	return 0;
}

/* With nothing running, --enter starts a run on the root that the last one had. */
static int check_root(const struct context *context, const struct sandbox *sandbox, struct error *err)
{
	AUTO(strv) fields = { 0 };
	if (!context->policy->enter || rootfs_record_read(sandbox, &fields) == 0 || sandbox_holder(sandbox))
		return 0;
	return fail(err, "%s/root is damaged; start a run without --enter, with its --image or --box if it had one",
		    sandbox->path);
}

static int find_one(struct context *context, struct project *project, char **path, struct error *err)
{
	enum { MOST_ROUNDS = 3 }; /* The project may have moved, and its git directory too. */
	const struct policy *policy = context->policy;
	for (int followed = 1, round = 1; followed; round++) {
		if (project_find(project, &context->state, policy, *path, err) < 0) {
			if (!action_of(policy)->deletes_sandbox || !policy->force || !err->code ||
			    project->files.sandbox.dir < 0)
				return -1;
			error_free(err);
			return 0;
		}
		if ((followed = round == MOST_ROUNDS ? 0 : moved_follow(context, project, path, err)) < 0)
			return -1;
		if (followed) {
			AUTO(projects) stale = { xcalloc(1, sizeof(*project)), 1 };
			*stale.items = *project;
		}
	}
	moved_warn_of_others(context, project);
	if (action_of(policy)->takes_paths && paths_narrow(context, project, err) < 0)
		return -1;
	return check_root(context, &project->files.sandbox, err) < 0
		       ? -1
		       : check_name(context, &project->files.sandbox, err);
}

int projects_look_up(struct context *context, struct projects *projects, struct strv *paths, struct error *err)
{
	AUTO(strv) chosen = { 0 };
	if (state_open(&context->state, context->user, false, err) < 0 || find_projects(context, &chosen, err) < 0)
		return -1;

	projects->items = xcalloc(chosen.len, sizeof(*projects->items));
	vec_each(path, &chosen)
		if (find_one(context, &projects->items[projects->len++], path, err) < 0)
			return -1;
	if (paths)
		strv_extend(paths, &chosen);
	return 0;
}

static int open_for_review(struct context *context, struct project *project, struct error *err)
{
	AUTO(error) busy = { 0 };
	struct sandbox *sandbox = &project->files.sandbox;
	bool repair = lifecycle_needs_normalizing(project) && !sandbox_holder(sandbox) &&
		      project_lock(project, false, &busy) == 0;
	if (project_open(project, &context->owner, context->report, err) < 0)
		return -1;
	if (repair && lifecycle_normalize(project, err) < 0) {
		/* A review can do without the baseline that a full disk has no room for. */
		if ((err->code != ENOSPC && err->code != EDQUOT) || sync_was_cut_short(sandbox))
			return -1;
		error_free(err);
	}
	sandbox_unlock(sandbox);
	return 0;
}

int projects_open_to_read(struct context *context, struct projects *projects, struct strv *paths, struct error *err)
{
	if (projects_look_up(context, projects, paths, err) < 0)
		return -1;
	vec_each(project, projects)
		if (open_for_review(context, project, err) < 0)
			return -1;
	return 0;
}

int projects_open_locked(struct context *context, struct projects *projects, struct error *err)
{
	if (context->policy->dry_run)
		return projects_open_to_read(context, projects, NULL, err);
	if (projects_look_up(context, projects, NULL, err) < 0)
		return -1;
	vec_each(project, projects)
		if (running_lock(context, project, err) < 0)
			return -1;
	bool must_recover = false;
	vec_each(project, projects)
		must_recover |= live_is_unfinished(&project->files.sandbox);
	if (action_of(context->policy)->locks_project || must_recover)
		projects_lock_host(projects, context->report);
	vec_each(project, projects)
		if (project_open(project, &context->owner, context->report, err) < 0 ||
		    (project->files.mount >= 0 && running_open_copy(context, project, err) < 0))
			return -1;
	return 0;
}

int projects_close(struct context *context, struct projects *projects, int code)
{
	vec_each(project, projects) {
		AUTO(error) failure = { 0 };
		/* If the run has ended meanwhile, it does the rest. */
		if (live_end(project, &failure) < 0 && failure.code != ENOTCONN && failure.code != ECONNABORTED) {
			report_error(context->report, &failure);
			code = code < 0 ? code : EXIT_OWN_FAILURE;
		}
		code = !code && project->live.has_kept ? EXIT_NOT_ALL_DONE : code;
	}
	return code;
}

int projects_open_normalized(struct context *context, struct projects *projects, struct error *err)
{
	if (projects_open_locked(context, projects, err) < 0)
		return -1;
	vec_each(project, projects)
		if (!context->policy->dry_run && !project_is_mounted(project) &&
		    lifecycle_normalize(project, err) < 0)
			return -1;
	return 0;
}

int project_check_power_loss(const struct context *context, const struct project *project, struct error *err)
{
	project_each_layer(layer, project)
		if (running_lost_power(&layer->sandbox) && !context->policy->force)
			return fail(
				err,
				"%s: the machine went down during a run, so its files may be incomplete; check them "
				"with --check-diff --patch, then add --force, which also takes the sandbox's side of any conflict",
				layer->sandbox.label);
	return 0;
}
