#include "base/text.h"
#include "change/sync.h"
#include "ops/access.h"
#include "render/review.h"

/* Leaves the steps as the layer's change set, with those chosen that were reversed. Returns 1 if some were not. */
static int undo_layer(struct context *context, struct pending *pending, bool *found, struct error *err)
{
	AUTO(undone) undone = { 0 };
	bool dry_run = context->policy->dry_run;
	if (sync_undo(&pending->workspace, dry_run, &undone, err) < 0)
		return -1;
	if (!undone.found)
		return 0;
	*found = true;

	if (undone.obstacle) {
		report_warning(context->report, "nothing was undone: %s", undone.obstacle);
		return 1;
	}

	size_t kept = 0;
	vec_each(step, &undone.steps) {
		step->chosen = !step->conflict;
		kept += step->conflict;
	}
	pending->changes = undone.steps;
	undone.steps = (struct changes){ 0 };

	const char *label = pending->sandbox.label;
	report_note(context->report, "%s the latest %s of %s; its changes %s pending again",
		    dry_run ? "would undo" : "undid", undone.was_applied ? "--sync-out" : "--sync-in", label,
		    dry_run ? "would be" : "are");
	if (kept)
		report_warning(context->report,
			       "the host has changed %zu path%s since, and keeps its version there", kept,
			       plural(kept));
	if (undone.superseded)
		report_warning(context->report,
			       "the sandbox has changed %zu path%s since, and keeps its newer version there",
			       undone.superseded, plural(undone.superseded));
	return kept || undone.superseded;
}

int op_undo(struct context *context, struct error *err)
{
	AUTO(projects) projects = { 0 };
	owner_override_modes(&context->owner);
	if (access_write(context, &projects, err) < 0)
		return -1;

	int code = 0;
	vec_each(project, &projects) {
		bool found = false;
		if (!context->policy->dry_run && project_settle(project, err) < 0)
			return -1;
		int partial = undo_layer(context, &project->files, &found, err);
		if (partial < 0)
			return -1;
		if (!found)
			report_warning(context->report,
				       "nothing to undo in %s; only the latest sync is kept, and undone once",
				       project->files.sandbox.label);
		code |= partial || !found ? EXIT_NOT_ALL_DONE : 0;
	}

	if (context->policy->json)
		render_review_json(&context->view, &projects, "undone");
	else if (context->report->verbosity > VERBOSITY_QUIET || context->policy->dry_run)
		render_review(&context->view, &projects, LIST_CHOSEN);
	fflush(context->view.out);
	render_review(&(struct view){ stderr, false }, &projects, LIST_REFUSED);
	return code;
}
