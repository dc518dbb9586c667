/* --update: brings a sandbox that has stayed behind onto the host's commit. */
#include "sync/git/update.h"

#include "base/text.h"
#include "cmd/project/open.h"
#include "cmd/ui/summary.h"
#include "sync/lifecycle.h"

static void summarise(const struct context *context, const struct project *project, const struct update *update)
{
	const char *branch = update->head.branch;
	AUTO_FREE char *amount = summary_amount((struct review_counts){ .commits = update->commits });
	AUTO_FREE char *place =
		xasprintf("to %s at %.7s", branch ? refs_short_name(branch) : "HEAD", update->head.id);
	summary_record(project, "updated", place);
	report_note(context->report, "%s is now on %s at %.7s%s%s%s", project->files.sandbox.label,
		    branch ? refs_short_name(branch) : "a detached HEAD", update->head.id, amount ? ", with " : "",
		    amount ? amount : "", amount ? " of its own" : "");
}

static void advise(const struct context *context, const struct position *position, const struct update *update)
{
	if (update->can_rebase)
		report_warning(
			context->report,
			"to resolve that in the sandbox, run there: git rebase --autostash --onto %.12s %.12s",
			update->head.id, position->left.id);
	else
		report_warning(context->report, "take its work with --sync-out, and merge that on the host");
}

static int update_one(const struct context *context, struct project *project, struct error *err)
{
	const char *label = project->files.sandbox.label;
	AUTO(update) update = { 0 };
	if (review_project(project, err) < 0)
		return -1;
	if (!position_is_behind(&project->position) || !project->location.own) {
		report_note(context->report, "%s has not stayed behind, so there is nothing to update", label);
		return 0;
	}
	if (update_project(project, &update, err) < 0)
		return fail_context(err, "cannot update %s", label);
	if (update.obstacle) {
		report_warning(context->report, "%s stays as it is: %s", label, update.obstacle);
		if (update.is_conflict)
			advise(context, &project->position, &update);
		return EXIT_NOT_ALL_DONE;
	}
	project->restored = true;
	if (lifecycle_normalize(project, err) < 0)
		return -1;
	summarise(context, project, &update);
	return 0;
}

int cmd_update(struct context *context, struct error *err)
{
	AUTO(projects) projects = { 0 };
	int code = projects_open_normalized(context, &projects, err);
	for (size_t i = 0; i < projects.len && code >= 0; i++) {
		int result = update_one(context, &projects.items[i], err);
		code = result ? result : code;
	}
	return projects_close(context, &projects, code);
}
