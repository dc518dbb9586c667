#include "cmd/project/remove_served.h"

#include "base/escape.h"
#include "base/text.h"
#include "cmd/project/sandbox_status.h"
#include "cmd/remove.h"
#include "cmd/run/mode.h"
#include "state/served_mark.h"

int remove_served(struct context *context, struct project *project, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO_FREE char *no_project = mode_none_project(context->user);
	const struct policy *asked = context->policy;
	struct report *report = context->report;
	struct policy policy = *asked;
	/* A snapshot is the user's, and so is a sandbox in which the user has started a run. */
	policy.force = (policy.force || streq(sandbox->project, no_project)) &&
		       served_mark_on(sandbox) != SERVED_MARK_NONE;
	context->policy = &policy;
	context->report = &(struct report){ VERBOSITY_SILENT };
	int removed = remove_unless_pending(context, project, true, err);
	context->policy = asked;
	context->report = report;
	if (removed)
		return removed;

	if (!policy.dry_run)
		served_mark_remove(sandbox);
	AUTO_FREE char *word = escape_shell(sandbox->project);
	report_warning(report,
		       "kept a served sandbox that holds work; review with: agentwrap --check-diff --name %s %s",
		       sandbox->name, word);
	return 0;
}

int cmd_remove_served(struct context *context, struct error *err)
{
	AUTO(projects) one = { 0 };
	struct sandbox_list_entry entry = { context->policy->projects.items[0], context->policy->name };
	if (state_open(&context->state, context->user, false, err) < 0 ||
	    sandbox_status_find(context, &entry, &one, err) == SANDBOX_UNREADABLE)
		return -1;
	int removed = one.items->files.sandbox.dir < 0 ? 1 : remove_served(context, one.items, err);
	return removed < 0 ? -1 : !removed;
}

/* What cannot be done now is left to --prune, which says why. */
int cmd_remove_abandoned(struct context *context, struct error *err)
{
	AUTO(sandbox_list) sandboxes = { 0 };
	if (state_open(&context->state, context->user, false, err) < 0)
		return -1;
	sandbox_list_load(&sandboxes, &context->state, NULL);
	vec_each(entry, &sandboxes) {
		AUTO(projects) one = { 0 };
		AUTO(error) failure = { 0 };
		enum sandbox_status status = sandbox_status_find(context, entry, &one, &failure);
		if (status != SANDBOX_UNREADABLE && status != SANDBOX_RUNNING &&
		    served_mark_on(&one.items->files.sandbox) == SERVED_MARK_ABANDONED)
			remove_served(context, one.items, &failure);
	}
	return 0;
}
