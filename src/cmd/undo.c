/* --undo. */
#include "base/text.h"
#include "cmd/project/open.h"
#include "cmd/project/reset.h"
#include "cmd/restore.h"
#include "cmd/tool/copies.h"
#include "cmd/ui/review.h"
#include "cmd/ui/summary.h"
#include "state/reviews.h"
#include "sync/checkpoint/applied.h"
#include "sync/files/sync.h"
#include "sync/git/behind.h"

/* Leaves the steps as the layer's change set, with those chosen that were reversed. Returns 1 if some were not. */
static int report_undone(const struct context *context, struct pending *layer, struct sync_undo_result *undone)
{
	size_t kept = 0;
	vec_each(step, &undone->steps) {
		step->chosen = !step->conflict;
		kept += step->conflict && !step->internal;
	}
	changes_free(&layer->changes);
	layer->changes = undone->steps;
	undone->steps = (struct changes){ 0 };

	if (kept)
		report_warning(context->report,
			       "the host has changed %zu path%s since, and keeps its version there", kept,
			       plural(kept));
	if (undone->superseded)
		report_warning(context->report,
			       "the sandbox has changed %zu path%s since, and keeps its newer version there",
			       undone->superseded, plural(undone->superseded));
	return kept || undone->superseded;
}

static int undo_layer(const struct project *project, const struct pending *layer, struct sync_undo_result *undone,
		      struct error *err)
{
	bool dry_run = project->policy->dry_run;
	AUTO(applied) applied = { project, .is_undo = true };
	AUTO(changes) steps = { 0 };
	if (!dry_run && layer == &project->files && sync_list_undo(&layer->workspace, &steps) > 0)
		applied_begin(&applied, &steps);
	int result = sync_undo(&layer->workspace, dry_run, undone, err);
	applied_end(&applied, &steps);
	return result;
}

/*
 * A sync leaves a journal in each of a project's layers, and the first has the say. Returns 1 if not
 * all is undone.
 */
static int undo_project(struct context *context, struct project *project, struct error *err)
{
	bool dry_run = context->policy->dry_run;
	const char *label = project->files.sandbox.label;
	int partial = 0;
	int restored = restore_undo(context, project, err);
	repositories_free(&project->repositories);
	repositories_free(&project->new_repositories);
	changes_free(&project->files.changes);
	changes_free(&project->git.changes);
	if (restored)
		return restored < 0 ? -1 : 0;
	if (!dry_run && !project->files.sandbox.original)
		reset_drop_copies(context, &project->files.sandbox);
	AUTO(position) earlier = { 0 };
	behind_before_undo(project, &earlier);
	project_each_layer(layer, project) {
		AUTO(sync_undo_result) undone = { 0 };
		bool first = layer == &project->files;
		if ((!dry_run && copies_rescue_from_undo(context->user, layer, context->report, err) < 0) ||
		    undo_layer(project, layer, &undone, err) < 0 ||
		    (!dry_run && behind_after_undo(project, &earlier, err) < 0))
			return -1;
		if (first && !undone.found)
			report_warning(context->report,
				       "nothing to undo in %s; only the latest sync is kept, and undone once",
				       label);
		else if (undone.obstacle)
			report_warning(context->report, "nothing was undone: %s", undone.obstacle);
		else if (first)
			report_note(context->report, "%s the latest %s of %s; its changes %s pending again",
				    dry_run ? "would undo" : "undid",
				    undone.was_applied ? "--sync-out" : "--sync-in", label,
				    dry_run ? "would be" : "are");
		if (!undone.found || undone.obstacle)
			return first || partial;
		if (first)
			summary_record(project, "undid", undone.was_applied ? "--sync-out" : "--sync-in");
		if (first && !dry_run)
			reviews_bring_back(&layer->sandbox);
		if (first && !dry_run && !undone.was_applied)
			reset_call_off(sandbox_original(&layer->sandbox));
		partial |= report_undone(context, layer, &undone);
	}
	return partial;
}

static int undo_projects(struct context *context, struct projects *projects, struct error *err)
{
	int code = 0;
	vec_each(project, projects) {
		int partial = undo_project(context, project, err);
		if (partial < 0)
			return -1;
		code |= partial ? EXIT_NOT_ALL_DONE : 0;
	}
	summary_list(context, projects, "undone");
	render_review(&(struct view){ stderr, false }, projects, LIST_REFUSED);
	return code;
}

int cmd_undo(struct context *context, struct error *err)
{
	AUTO(targets) targets = TARGETS_INIT;
	owner_override_modes(&context->owner);
	if (targets_lock(&targets, context, err) < 0)
		return projects_close(context, &targets.projects, -1);
	if (targets.items->box)
		return restore_undo_box(context, &targets, err);
	return projects_close(context, &targets.projects, undo_projects(context, &targets.projects, err));
}
