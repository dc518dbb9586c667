#include <unistd.h>

#include "base/text.h"
#include "change/select.h"
#include "ops/access.h"
#include "ops/interactive.h"
#include "ops/limit.h"
#include "render/review.h"
#include "store/running.h"

static int choose(struct context *context, struct project *project, struct error *err)
{
	const struct policy *policy = context->policy;
	struct pending *files = &project->files;
	if (running_lost_power(&files->sandbox) && !policy->force)
		return fail(
			err,
			"%s: the machine went down during a run, so its files may be incomplete; check them with "
			"--check-diff --patch, then add --force",
			files->sandbox.label);
	if (project_review(project, policy, err) < 0)
		return -1;
	select_permitted(&files->changes,
			 (struct permissions){ .conflicts = policy->force, .held = policy->sync_risky });
	if (policy->interactive && interact(context, files, true, err) < 0)
		return -1;
	select_consistent(&files->changes);
	return limit_undo(policy, &files->sandbox, &(struct sync){ .changes = &files->changes }, true, err);
}

static int apply(struct context *context, struct project *project, struct error *err)
{
	struct pending *files = &project->files;
	struct sync sync = { .changes = &files->changes };
	if (context->policy->dry_run || !select_count(&files->changes))
		return 0;
	if (limit_undo(context->policy, &files->sandbox, &sync, true, err) < 0)
		return -1;
	return sync_apply(&files->workspace, &sync, err);
}

/* Returns whether anything was held back. */
static bool summarise(const struct context *context, const struct project *project)
{
	size_t applied = 0;
	size_t conflicts = 0;
	size_t held = 0;
	vec_each(change, &project->files.changes) {
		applied += change->chosen && change_is_shown(change);
		conflicts += change_is_refused(change) && change->conflict;
		held += change_is_refused(change) && change->held;
	}

	struct report *report = context->report;
	const char *label = project->files.sandbox.label;
	if (applied && context->policy->dry_run)
		report_note(report, "would apply %zu change%s to %s", applied, plural(applied), label);
	else if (applied)
		report_note(report, "applied %zu change%s to %s%s", applied, plural(applied), label,
			    sync_can_undo(&project->files.sandbox) ? "; --undo reverses that" : "");
	else if (!conflicts && !held)
		report_note(report, "nothing to apply to %s", label);
	if (conflicts)
		report_warning(
			report,
			"%zu conflict%s left pending in %s; --force takes the sandbox's version, --sync-in keeps the host's",
			conflicts, plural(conflicts), label);
	if (held)
		report_warning(
			report,
			"%zu held change%s left pending in %s; read with --check-diff --patch, then apply with --sync-risky",
			held, plural(held), label);
	return conflicts || held;
}

int sync_out_projects(struct context *context, struct projects *projects, struct error *err)
{
	vec_each(project, projects)
		if (choose(context, project, err) < 0)
			return -1;
	vec_each(project, projects)
		if (apply(context, project, err) < 0)
			return -1;

	if (context->policy->json)
		render_review_json(&context->view, projects, "applied");
	else if (context->report->verbosity > VERBOSITY_QUIET || context->policy->dry_run)
		render_review(&context->view, projects, LIST_CHOSEN);
	fflush(context->view.out);
	render_review(&(struct view){ stderr, context->view.color && isatty(STDERR_FILENO) }, projects,
		      LIST_REFUSED);

	bool held_back = false;
	vec_each(project, projects)
		held_back |= summarise(context, project);
	return held_back ? EXIT_NOT_ALL_DONE : 0;
}

int op_sync_out(struct context *context, struct error *err)
{
	AUTO(projects) projects = { 0 };
	if (access_write(context, &projects, err) < 0)
		return -1;
	vec_each(project, &projects)
		if (!context->policy->dry_run && project_settle(project, err) < 0)
			return -1;
	return sync_out_projects(context, &projects, err);
}
