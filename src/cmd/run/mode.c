#include "cmd/run/mode.h"

#include "base/path.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/lock.h"
#include "sync/review.h"

char *mode_none_project(const struct user *user)
{
	return path_join(user->real_state, "scratch");
}

int mode_none_reserve_sandbox(struct context *context, struct project *project, struct error *err)
{
	enum { MOST_AT_ONCE = 1000 };
	const struct policy *policy = context->policy;
	struct sandbox *sandbox = &project->files.sandbox;
	AUTO_FREE char *path = mode_none_project(context->user);
	if (!streq(sandbox->project, path) || policy->dry_run || (policy->enter && sandbox_holder(sandbox)))
		return 0;
	if (policy->mode.value != MODE_NONE)
		return fail(err, "nothing is running in %s; start a run with --mode=none", sandbox->label);
	if (state_open(&context->state, context->user, true, err) < 0)
		return -1;
	if (dir_make_path(path) < 0)
		return fail_errno(err, "cannot create %s", path);

	for (int number = 2; !policy->name && number <= MOST_AT_ONCE; number++) {
		if (sandbox_create(sandbox, err) < 0)
			return -1;
		if (sandbox_reserve(sandbox))
			break;
		AUTO_FREE char *name = xasprintf("%d", number);
		sandbox_free(sandbox);
		*sandbox = (struct sandbox)SANDBOX_INIT;
		if (sandbox_find_named(sandbox, &context->state, path, name, err) < 0)
			return -1;
	}
	return 0;
}

static bool has_pending(struct project *project)
{
	AUTO(error) unreadable = { 0 };
	return sandbox_holds_work(&project->files.sandbox) &&
	       (review_project(project, &unreadable) < 0 || review_has_pending(project));
}

int mode_prepare(const struct context *context, struct project *project, struct error *err)
{
	enum mode mode = (enum mode)context->policy->mode.value;
	const struct sandbox *sandbox = &project->files.sandbox;
	if (mode == MODE_WRITE && has_pending(project))
		report_note(context->report, "%s has pending changes, which this run neither sees nor alters",
			    sandbox->label);
	project_each_shown_layer(layer, project)
		if (mode == MODE_DISCARD && pending_copy_to_throwaway(layer, err) < 0)
			return -1;
	return 0;
}

void mode_report(const struct context *context, const struct project *project)
{
	enum mode mode = (enum mode)context->policy->mode.value;
	const char *label = project->files.sandbox.label;
	if (context->policy->chat)
		report_note(context->report, "what it wrote is in %s", label);
	else if (mode == MODE_WRITE)
		report_note(context->report, "what it wrote went straight to %s", label);
	else if (mode == MODE_DISCARD)
		report_note(context->report, "what it wrote to %s is dropped", label);
	else if (mode == MODE_NONE)
		report_note(context->report, "what it wrote to its empty directory is dropped");
}
