/* --import: brings over the commits alone. */
#include "cmd/project/open.h"
#include "cmd/project/stale_review.h"
#include "cmd/project/undo_limit.h"
#include "cmd/ui/summary.h"
#include "sync/git/import_branch.h"
#include "sync/lifecycle.h"
#include "sync/reviewed/remember.h"

/* Returns whether anything was held back. */
static bool summarise(const struct context *context, const struct project *project)
{
	struct review_counts all = { 0 };
	bool held_back = false;
	review_count(&all, project);
	vec_each(repository, &project->repositories) {
		held_back |= summary_problem(context, project, repository) || repository->held_unseen;
		vec_each(update, &repository->updates) {
			summary_import_branch(context, project, repository, update);
			if (!ref_update_has_commits(update) || update->import_branch || update->applied ||
			    repository->excluded || repository->held_unseen)
				continue;
			if (update->held)
				report_warning(context->report, "%s stays pending: %s",
					       refs_short_name(update->ref), update->held);
			else
				report_warning(
					context->report,
					"cannot fast-forward %s: %s; --import puts its commits on a branch of their own",
					refs_short_name(update->ref), update->blocked);
			held_back = true;
		}
	}

	stale_review_explain_refusal(context, project);
	const char *label = project->files.sandbox.label;
	AUTO_FREE char *amount =
		summary_amount((struct review_counts){ .commits = summary_counts(project, true).commits });
	summary_record(project, "imported", amount);
	if (amount)
		report_note(context->report, "%s %s to %s", context->policy->dry_run ? "would bring" : "brought",
			    amount, label);
	else if (!all.commits && !held_back)
		report_note(context->report, "no commits to import in %s", label);
	return held_back;
}

/* A commit that records a submodule's is of no use without that one. */
static int bring_submodules(const struct context *context, struct project *project, struct error *err)
{
	int any = import_choose_submodules(project, err);
	if (any <= 0 || context->policy->dry_run)
		return any;
	project_each_layer(layer, project) {
		struct sync_request sync = { .changes = &layer->changes };
		if (layer->sandbox.dir >= 0 &&
		    (undo_limit_apply(context->policy, &layer->sandbox, &sync, true, err) < 0 ||
		     sync_apply(&layer->workspace, &sync, err) < 0))
			return -1;
	}
	return 0;
}

int import_projects(struct context *context, struct projects *projects, enum import how, struct error *err)
{
	vec_each(project, projects) {
		if (project_check_power_loss(context, project, err) < 0 || review_project(project, err) < 0 ||
		    stale_review_refuse_held(context, &(struct projects){ project, 1 }, err) < 0)
			return -1;
		project_each_layer(layer, project)
			vec_each(change, &layer->changes)
				change->chosen = false;
		if (import_commits(project, how, err) < 0 || bring_submodules(context, project, err) < 0)
			return -1;
	}

	summary_list(context, projects, "applied");
	bool held_back = false;
	vec_each(project, projects) {
		held_back |= summarise(context, project);
		if (!context->policy->dry_run && lifecycle_normalize(project, err) < 0)
			return -1;
		review_remember_sync(project, &context->owner);
	}
	return held_back ? EXIT_NOT_ALL_DONE : 0;
}

int cmd_import(struct context *context, struct error *err)
{
	AUTO(projects) projects = { 0 };
	int code = projects_open_normalized(context, &projects, err) < 0
			   ? -1
			   : import_projects(context, &projects, (enum import)context->policy->import.value, err);
	return projects_close(context, &projects, code);
}
