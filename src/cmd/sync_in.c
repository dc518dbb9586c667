/* --sync-in: discards pending changes. */
#include <errno.h>

#include "cmd/project/open.h"
#include "cmd/project/reset.h"
#include "cmd/project/undo_limit.h"
#include "cmd/ui/advice.h"
#include "cmd/ui/ignored.h"
#include "cmd/ui/interactive.h"
#include "cmd/ui/summary.h"
#include "sync/files/select.h"
#include "sync/git/behind.h"
#include "sync/git/sync.h"
#include "sync/kept/worktrees.h"
#include "sync/lifecycle.h"
#include "sync/reviewed/remember.h"

static bool takes_everything(const struct project *project)
{
	return !review_is_narrowed(project) && !project->policy->interactive;
}

static int choose(struct context *context, struct project *project, bool takes_kept, struct error *err)
{
	const struct policy *policy = context->policy;
	if (review_project(project, err) < 0) {
		/* A layer that cannot even be read can still be set aside whole. */
		if (!takes_everything(project))
			return -1;
		report_detail(context->report, "%s", err->text);
		error_free(err);
	}
	/* What is to be spared could lie in an ignored directory, which is discarded whole. */
	bool takes_ignored = !policy->interactive && !policy->sync_exclude.len;
	project_each_layer(layer, project) {
		select_permitted(&layer->changes, (struct permissions){ true, true, true, takes_ignored });
		if (policy->interactive && interact(context, layer, false, err) < 0)
			return -1;
	}
	if (takes_everything(project))
		worktrees_give_up_ignored(project);
	if (policy->interactive)
		interact_on_git(context, project, false);
	git_sync_discard(project, takes_kept);
	project_each_layer(layer, project) {
		select_discardable(&layer->changes);
		if (undo_limit_apply(policy, &layer->sandbox, &(struct sync_request){ .changes = &layer->changes },
				     false, err) < 0)
			return -1;
	}
	return git_sync_discard_staged(project, err);
}

static int discard_layer(const struct project *project, struct pending *layer, const struct reset *reset,
			 struct error *err)
{
	const struct policy *policy = project->policy;
	struct sync_request sync = { .changes = &layer->changes,
				     .whole = takes_everything(project) &&
					      (reset->is_forced || !git_sync_discard_is_partial(project, layer)),
				     .reset = layer == &project->files ? &reset->paths : NULL };
	if (undo_limit_apply(policy, &layer->sandbox, &sync, false, err) < 0)
		return -1;
	if (sync_discard(&layer->workspace, &sync, err) == 0)
		return 0;
	if (!takes_everything(project) || (err->code != ENOSPC && err->code != EDQUOT))
		return -1;
	if (!policy->force)
		return fail_advice(
			err,
			"free some space, or add --force to discard without undo, along with any work beside the project");
	error_free(err);
	return sync_erase(&layer->workspace, sync.reset, err);
}

static int discard(const struct policy *policy, struct project *project, const struct reset *reset,
		   struct error *err)
{
	bool whole = takes_everything(project);
	bool wanted = whole ? reset->paths.len || sandbox_has_layer(&project->files.sandbox) ||
				      sandbox_has_layer(&project->git.sandbox)
			    : git_sync_has_chosen(project);
	if (policy->dry_run || !wanted)
		return 0;
	project_each_layer(layer, project)
		if (layer->sandbox.dir >= 0 && discard_layer(project, layer, reset, err) < 0)
			return -1;
	return behind_after_discard(project, err);
}

static bool is_chosen(const struct change *change)
{
	return change->chosen;
}

static void summarise(const struct context *context, const struct project *project, const struct reset *reset)
{
	const char *label = project->files.sandbox.label;
	struct review_counts counts = summary_counts(project, false);
	counts.changes += takes_everything(project) ? project->files.changes.hidden.len : 0;
	AUTO_FREE char *amount = summary_amount(counts);
	AUTO_FREE char *ignored = ignored_summary(&project->files.changes, is_chosen);
	if (ignored)
		replace_text(&amount, xasprintf("%s%signored files (%s)", amount ? amount : "",
						amount ? " and " : "", ignored));
	summary_record(project, "discarded", amount);
	if (amount && context->policy->dry_run)
		report_note(context->report, "would discard %s in %s", amount, label);
	else if (amount)
		report_note(context->report, "discarded %s in %s%s", amount, label,
			    sync_can_undo(&project->files.sandbox) ? "; --undo reverses that" : "");
	if (!reset_report(reset, context, &project->files.sandbox) && !amount)
		report_note(context->report, "nothing was discarded in %s", label);
	advice_on_committed(context, project);
	summary_undo_space(context, project);
}

struct resets {
	struct reset *items;
	size_t len;
};

static void resets_free(struct resets *resets)
{
	vec_free(resets, reset_free);
}

int sync_in_projects(struct context *context, struct projects *projects, bool may_reset, struct error *err)
{
	bool is_reset = may_reset;
	vec_each(project, projects)
		is_reset &= takes_everything(project);
	vec_each(project, projects)
		if (choose(context, project, is_reset && context->policy->force && !project->files.sandbox.original,
			   err) < 0)
			return -1;
	AUTO(resets) resets = { xcalloc(projects->len, sizeof(struct reset)), projects->len };
	for (size_t i = 0; i < projects->len; i++) {
		if (is_reset && !projects->items[i].files.sandbox.original)
			reset_scan(&resets.items[i], context, &projects->items[i].files.sandbox,
				   context->policy->force);
		if (discard(context->policy, &projects->items[i], &resets.items[i], err) < 0 ||
		    reset_move_settings(&resets.items[i], context, &projects->items[i].files.sandbox, err) < 0)
			return -1;
	}

	summary_list(context, projects, "discarded");
	for (size_t i = 0; i < projects->len; i++)
		summarise(context, &projects->items[i], &resets.items[i]);
	vec_each(project, projects) {
		const struct sandbox *running = project->files.sandbox.original;
		review_remember_sync(project, &context->owner);
		if (is_reset && running && reset_put_off(context, running, err) < 0)
			return -1;
	}
	return 0;
}

static int sync_in(struct context *context, struct projects *projects, struct error *err)
{
	vec_each(project, projects) {
		if (context->policy->dry_run || lifecycle_normalize(project, err) == 0)
			continue;
		if (!takes_everything(project) || project_was_cut_short(project))
			return -1;
		error_free(err);
	}
	return sync_in_projects(context, projects, true, err);
}

int cmd_sync_in(struct context *context, struct error *err)
{
	AUTO(projects) projects = { 0 };
	int code = projects_open_locked(context, &projects, err) < 0 ? -1 : sync_in(context, &projects, err);
	return projects_close(context, &projects, code);
}
