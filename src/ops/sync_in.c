#include <errno.h>

#include "base/text.h"
#include "change/select.h"
#include "ops/access.h"
#include "ops/interactive.h"
#include "ops/limit.h"
#include "render/review.h"

static bool takes_everything(const struct policy *policy)
{
	return !policy->sync_exclude.len && !policy->sync_only.len && !policy->interactive;
}

static int choose(struct context *context, struct project *project, struct error *err)
{
	const struct policy *policy = context->policy;
	struct pending *files = &project->files;
	if (project_review(project, policy, err) < 0) {
		/* A layer that cannot even be read can still be set aside whole. */
		if (!takes_everything(policy))
			return -1;
		report_detail(context->report, "%s", err->text);
		error_free(err);
	}
	select_permitted(&files->changes, (struct permissions){ true, true, true });
	if (policy->interactive && interact(context, files, false, err) < 0)
		return -1;
	select_discardable(&files->changes);
	return limit_undo(policy, &files->sandbox, &(struct sync){ .changes = &files->changes }, false, err);
}

static int discard(const struct policy *policy, struct pending *pending, struct error *err)
{
	struct sync sync = { .changes = &pending->changes, .whole = takes_everything(policy) };
	if (policy->dry_run ||
	    !(sync.whole ? sandbox_has_layer(&pending->sandbox) : select_count(sync.changes) > 0))
		return 0;
	if (limit_undo(policy, &pending->sandbox, &sync, false, err) < 0)
		return -1;
	if (sync_discard(&pending->workspace, &sync, err) == 0)
		return 0;
	if (!sync.whole || (err->code != ENOSPC && err->code != EDQUOT))
		return -1;
	if (!policy->force)
		return fail_advice(err, "free some space, or add --force to discard without undo");
	error_free(err);
	return sync_erase(&pending->workspace, err);
}

static void summarise(const struct context *context, const struct project *project)
{
	size_t count = 0;
	vec_each(change, &project->files.changes)
		count += change->chosen && change_is_shown(change);
	const char *label = project->files.sandbox.label;
	if (!count)
		report_note(context->report, "no file changes to discard in %s", label);
	else if (context->policy->dry_run)
		report_note(context->report, "would discard %zu change%s in %s", count, plural(count), label);
	else
		report_note(context->report, "discarded %zu change%s in %s%s", count, plural(count), label,
			    sync_can_undo(&project->files.sandbox) ? "; --undo brings them back" : "");
}

int sync_in_projects(struct context *context, struct projects *projects, struct error *err)
{
	vec_each(project, projects)
		if (choose(context, project, err) < 0)
			return -1;
	vec_each(project, projects)
		if (discard(context->policy, &project->files, err) < 0)
			return -1;

	if (context->policy->json)
		render_review_json(&context->view, projects, "discarded");
	else if (context->report->verbosity > VERBOSITY_QUIET || context->policy->dry_run)
		render_review(&context->view, projects, LIST_CHOSEN);
	fflush(context->view.out);
	vec_each(project, projects)
		summarise(context, project);
	return 0;
}

int op_sync_in(struct context *context, struct error *err)
{
	AUTO(projects) projects = { 0 };
	if (access_write(context, &projects, err) < 0)
		return -1;
	vec_each(project, &projects) {
		if (context->policy->dry_run || project_settle(project, err) == 0)
			continue;
		if (!takes_everything(context->policy) || sync_was_cut_short(&project->files.sandbox))
			return -1;
		error_free(err);
	}
	return sync_in_projects(context, &projects, err);
}
