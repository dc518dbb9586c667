#include "ops/access.h"
#include "render/review.h"
#include "store/running.h"

static void remember(const struct context *context, const struct projects *projects, const struct strv *paths)
{
	vec_each(project, projects) {
		/* What a run that is still going writes next has not been seen. */
		struct timespec start;
		const struct sandbox *sandbox = &project->files.sandbox;
		sandbox_set_reviewed(sandbox, !running_since(sandbox, &start));
	}
	state_remember(&context->state, RECORD_LAST_REVIEW, paths);
}

int op_check_diff(struct context *context, struct error *err)
{
	const struct policy *policy = context->policy;
	AUTO(projects) projects = { 0 };
	AUTO(strv) paths = { 0 };
	if (access_read(context, &projects, &paths, err) < 0)
		return -1;

	size_t pending = 0;
	vec_each(project, &projects) {
		if (project_review(project, policy, err) < 0)
			return -1;
		pending += project_count_changes(project);
		if (running_lost_power(&project->files.sandbox))
			report_warning(context->report,
				       "%s: the machine went down during a run, so its files may be incomplete",
				       project->files.sandbox.label);
	}
	remember(context, &projects, &paths);

	if (policy->json)
		render_review_json(&context->view, &projects, NULL);
	else if (pending)
		render_review(&context->view, &projects, LIST_ALL);
	else
		fputs("In sync.\n", context->view.out);
	return policy->exit_code && pending ? EXIT_NOT_ALL_DONE : 0;
}
