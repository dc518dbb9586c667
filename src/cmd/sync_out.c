/* --sync-out: applies pending changes to the project. */
#include <unistd.h>

#include "cmd/project/export_kept.h"
#include "cmd/project/open.h"
#include "cmd/project/stale_review.h"
#include "cmd/project/undo_limit.h"
#include "cmd/tool/difftool.h"
#include "cmd/tool/mergetool.h"
#include "cmd/ui/advice.h"
#include "cmd/ui/ignored.h"
#include "cmd/ui/interactive.h"
#include "cmd/ui/review.h"
#include "cmd/ui/summary.h"
#include "sync/checkpoint/applied.h"
#include "sync/files/select.h"
#include "sync/git/behind.h"
#include "sync/git/sync.h"
#include "sync/reviewed/remember.h"

static int choose(struct context *context, struct project *project, struct error *err)
{
	const struct policy *policy = context->policy;
	if (project_check_power_loss(context, project, err) < 0)
		return -1;
	project_each_layer(layer, project) {
		select_permitted(&layer->changes,
				 (struct permissions){ .conflicts = policy->force, .held = policy->sync_risky });
		if (policy->interactive && interact(context, layer, true, err) < 0)
			return -1;
		select_consistent(&layer->changes);
		/* A conflict that is settled hunk by hunk is a merge too, and an undo has to know that. */
		vec_each(change, &layer->changes) {
			change->merged |= change->chosen && change->conflict && change->content;
			change->partial |= change->chosen && change->leaves_out;
		}
		if (undo_limit_apply(policy, &layer->sandbox, &(struct sync_request){ .changes = &layer->changes },
				     true, err) < 0)
			return -1;
	}
	if (policy->interactive)
		interact_on_git(context, project, true);
	return 0;
}

static int apply(struct context *context, struct project *project, struct error *err)
{
	AUTO(ref_transaction) transaction = { 0 };
	if (git_sync_apply(project, &transaction, err) < 0)
		return -1;
	/* A sync that does nothing must not take the place of the one that --undo would reverse. */
	if (context->policy->dry_run || !(transaction.fields.len || git_sync_has_chosen(project)))
		return 0;
	AUTO(applied) applied = { project };
	applied_begin(&applied, &project->files.changes);
	int result = 0;
	project_each_layer(layer, project) {
		struct sync_request sync = { .changes = &layer->changes,
					     .transaction = layer == &project->files ? &transaction : NULL };
		if (result == 0 && layer->sandbox.dir >= 0 &&
		    (undo_limit_apply(context->policy, &layer->sandbox, &sync, true, err) < 0 ||
		     sync_apply(&layer->workspace, &sync, err) < 0))
			result = -1;
	}
	applied_end(&applied, &project->files.changes);
	if (result < 0)
		return -1;
	/* By now git's config may be the sandbox's. */
	if (!context->policy->sync_risky)
		ref_transaction_refresh(&transaction);
	return behind_after_sync(project, err);
}

static bool is_missed(const struct change *ignored)
{
	return !ignored->chosen && !ignored->rebuildable && change_is_shown_as_ignored(ignored);
}

/* Returns whether anything was held back. */
static bool summarise(const struct context *context, const struct project *project)
{
	struct report *report = context->report;
	const char *label = project->files.sandbox.label;
	AUTO_FREE char *amount = summary_amount(summary_counts(project, false));
	summary_record(project, "applied", amount);
	if (amount && context->policy->dry_run)
		report_note(report, "would apply %s to %s", amount, label);
	else if (amount)
		report_note(report, "applied %s to %s%s", amount, label,
			    sync_can_undo(&project->files.sandbox) ? "; --undo reverses that" : "");
	AUTO_FREE char *ignored = ignored_summary(&project->files.changes, is_missed);
	if (ignored)
		report_note(report,
			    "the changes to what git ignores stay in the sandbox: %s; name a path to apply it",
			    ignored);
	stale_review_explain_refusal(context, project);
	bool held_back = advice_on_refused(context, project);
	vec_each(repository, &project->repositories)
		held_back |= summary_of_sync(context, project, repository);
	if (!amount && !held_back)
		report_note(report,
			    context->policy->interactive ? "nothing was applied to %s" : "nothing to apply to %s",
			    label);
	return held_back;
}

static bool any_chosen(const struct projects *projects)
{
	vec_each(project, projects)
		if (git_sync_has_chosen(project))
			return true;
	return false;
}

static int apply_reviewed(struct context *context, struct projects *projects, struct merges *merges,
			  struct error *err)
{
	vec_each(project, projects)
		if (choose(context, project, err) < 0)
			return -1;
	summary_prepare_list(context, projects);
	vec_each(project, projects)
		if (apply(context, project, err) < 0)
			return -1;
	mergetool_drop_applied(merges);

	summary_list(context, projects, "applied");
	render_review(&(struct view){ stderr, context->view.color && isatty(STDERR_FILENO) }, projects,
		      LIST_REFUSED);
	summary_hidden(context, projects);
	bool held_back = false;
	vec_each(project, projects)
		held_back |= summarise(context, project);
	if (!context->policy->interactive && !any_chosen(projects))
		summary_left_out(context, projects);
	vec_each(project, projects) {
		stale_review_remember_held(context, project);
		review_remember_sync(project, &context->owner);
	}
	return held_back ? EXIT_NOT_ALL_DONE : 0;
}

/* tool is the merge tool, or NULL. */
static int sync_out(struct context *context, struct projects *projects, struct tool *tool, struct error *err)
{
	bool dry_run = context->policy->dry_run;
	if (!dry_run && !difftool_take_edits(context, projects)) {
		report_warning(context->report, "nothing was applied, since the changes lack that edit of yours");
		return EXIT_NOT_ALL_DONE;
	}
	int confirmed = stale_review_confirm(context, projects, err);
	if (confirmed <= 0)
		return confirmed < 0 ? -1 : EXIT_NOT_ALL_DONE;
	AUTO(merges) merges = { .report = context->report };
	if (stale_review_refuse_held(context, projects, err) < 0 ||
	    (tool && !dry_run && mergetool_settle(context, tool, projects, &merges, err) < 0))
		return -1;
	return apply_reviewed(context, projects, &merges, err);
}

int sync_out_projects(struct context *context, struct projects *projects, struct error *err)
{
	return sync_out(context, projects, NULL, err);
}

int cmd_sync_out(struct context *context, struct error *err)
{
	const char *wanted = context->policy->mergetool;
	AUTO(tool) tool = TOOL_INIT;
	AUTO(projects) projects = { 0 };
	int code = 0;
	if (wanted && tool_prepare(&tool, context, err) < 0)
		return -1;
	int copied = context->policy->reviewed ? 0 : export_kept(context, &code, err);
	if (copied)
		return copied < 0 ? -1 : code;
	if (projects_open_normalized(context, &projects, err) < 0 ||
	    (wanted && tool_check(&tool, &projects, err) < 0) ||
	    (code = sync_out(context, &projects, wanted ? &tool : NULL, err)) < 0)
		return projects_close(context, &projects, -1);
	summary_kept(context, &projects);
	return projects_close(context, &projects, code);
}
