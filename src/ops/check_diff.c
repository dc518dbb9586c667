#include <sys/ioctl.h>
#include <unistd.h>

#include "ops/access.h"
#include "ops/diff.h"
#include "ops/pager.h"
#include "render/review.h"
#include "store/running.h"

struct review {
	const struct policy *policy;
	const struct projects *projects;
	bool for_person;
	int columns;
};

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

static int print_stat(const struct view *view, const struct review *review, const struct project *project,
		      struct error *err)
{
	AUTO(stat_rows) rows = { 0 };
	if (diff_count(&rows, &project->files, "", err) < 0)
		return -1;
	stat_print(view, &rows, review->columns);
	return 0;
}

static int print_patch(const struct view *view, const struct review *review, const struct project *project,
		       struct error *err)
{
	struct patch_out out = { view, review->for_person ? PATCH_READABLE : PATCH_EXACT };
	if (diff_print_notes(view, &project->files, "", err) < 0)
		return -1;
	return diff_print(&out, &project->files, "", err);
}

static int print_lines(const struct view *view, const struct review *review, const struct project *project,
		       struct error *err)
{
	const struct policy *policy = review->policy;
	if (review->projects->len > 1) {
		view_say(view, TINT_BOLD, "%s%s:", policy->patch ? "# " : "", project->files.sandbox.project);
		view_end_line(view);
	}
	if (policy->stat && print_stat(view, review, project, err) < 0)
		return -1;
	if (policy->stat && policy->patch)
		view_end_line(view);
	return policy->patch ? print_patch(view, review, project, err) : 0;
}

static int print_review(const struct view *view, const void *subject, struct error *err)
{
	const struct review *review = subject;
	if (!review->policy->patch && !review->policy->stat) {
		render_review(view, review->projects, LIST_ALL);
		return 0;
	}
	vec_each(project, review->projects)
		if (project_count_changes(project) && print_lines(view, review, project, err) < 0)
			return -1;
	return 0;
}

static int columns_of(const struct view *view)
{
	enum { USUAL_COLUMNS = 80 };
	struct winsize size;
	return ioctl(fileno(view->out), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : USUAL_COLUMNS;
}

static int show(const struct context *context, const struct projects *projects, const struct strv *paths,
		bool pending, struct error *err)
{
	const struct view *view = &context->view;
	struct review review = { context->policy, projects, view->color || isatty(fileno(view->out)),
				 columns_of(view) };
	if (context->policy->json)
		render_review_json(view, projects, NULL);
	else if (pending)
		return page(view, paths, print_review, &review, err);
	else if (context->policy->patch && !review.for_person)
		report_note(context->report, "in sync, so the patch is empty");
	else
		fputs("In sync.\n", view->out);
	return 0;
}

int op_check_diff(struct context *context, struct error *err)
{
	const struct policy *policy = context->policy;
	if (policy->json && (policy->patch || policy->stat))
		return fail_usage(err, "--%s is text, and does not go with --json; drop one of the two",
				  policy->patch ? "patch" : "stat");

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

	if (show(context, &projects, &paths, pending, err) < 0)
		return -1;
	return policy->exit_code && pending ? EXIT_NOT_ALL_DONE : 0;
}
