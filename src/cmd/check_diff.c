/* --check-diff: shows the pending changes. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "cmd/project/against.h"
#include "cmd/project/open.h"
#include "cmd/project/paths.h"
#include "cmd/project/running.h"
#include "cmd/project/stale_review.h"
#include "cmd/tool/difftool.h"
#include "cmd/ui/commits.h"
#include "cmd/ui/diff.h"
#include "cmd/ui/ignored.h"
#include "cmd/ui/pager.h"
#include "cmd/ui/review.h"
#include "cmd/ui/summary.h"
#include "state/kept.h"
#include "state/running.h"
#include "sync/live/live.h"
#include "sync/review.h"
#include "sync/reviewed/id.h"
#include "sync/reviewed/remember.h"

struct review {
	const struct projects *projects;
	bool patch;
	bool stat;
	bool for_person;
	int columns;
};

static void remember(const struct context *context, const struct projects *projects, const struct strv *paths)
{
	stale_review_remember(context, projects);
	state_write_projects(&context->state, RECORD_LAST_REVIEW, paths);
	/* What a run that is still going writes next has not been seen. */
	struct timespec start;
	vec_each(project, projects)
		if (running_since(sandbox_original(&project->files.sandbox), &start))
			state_forget_review(&context->state, project->files.sandbox.project);
}

static int print_stat(const struct view *view, const struct review *review, const struct project *project,
		      struct error *err)
{
	AUTO(stat_rows) rows = { 0 };
	project_each_layer(layer, project)
		if (diff_count(&rows, layer, project_layer_prefix(project, layer), err) < 0)
			return -1;
	stat_print(view, &rows, review->columns);
	return 0;
}

static int print_patch(const struct view *view, const struct review *review, const struct project *project,
		       struct error *err)
{
	struct patch_out out = { view, review->for_person ? PATCH_READABLE : PATCH_EXACT };
	project_each_layer(layer, project)
		if (diff_print_notes(view, layer, project_layer_prefix(project, layer), err) < 0)
			return -1;
	return diff_print(&out, &project->files, "", err);
}

static int print_lines(const struct view *view, const struct review *review, const struct project *project,
		       struct error *err)
{
	if (review->projects->len > 1) {
		view_printf(view, STYLE_BOLD, "%s%s:", review->patch ? "# " : "", project->files.sandbox.project);
		view_end_line(view);
	}
	list_repositories(view, project, LIST_ALL, review->patch);
	if (review->stat && print_stat(view, review, project, err) < 0)
		return -1;
	if (!review->patch)
		list_ignored(view, &project->files.changes, false);
	if (review->stat && review->patch)
		view_end_line(view);
	return review->patch ? print_patch(view, review, project, err) : 0;
}

static void print_kept(const struct view *view, const struct review *review)
{
	vec_each(project, review->projects)
		if (!project->files.against)
			render_kept(view, &project->files.sandbox, project->user->real_home, review->patch);
}

static int print_commits(const struct view *view, const struct review *review, struct error *err)
{
	struct log_options options = { review->patch ? PATCH_COMMENTED : PATCH_READABLE,
				       review->stat && !review->patch, review->columns };
	vec_each(project, review->projects)
		if (project->policy->commits && log_repositories(view, project, options, err) < 0)
			return -1;
	return 0;
}

static int print_review(const struct view *view, const void *subject, struct error *err)
{
	const struct review *review = subject;
	if (print_commits(view, review, err) < 0)
		return -1;
	if (!review->patch && !review->stat)
		render_review(view, review->projects, LIST_ALL);
	/* Comments after the last hunk would be read as part of it. */
	if (review->patch)
		print_kept(view, review);
	vec_each(project, review->projects)
		if ((review->patch || review->stat) && (review_has_pending(project) || has_unlisted(project)) &&
		    print_lines(view, review, project, err) < 0)
			return -1;
	if (!review->patch)
		print_kept(view, review);
	return 0;
}

static int columns_of(const struct view *view)
{
	enum { USUAL_COLUMNS = 80 };
	struct winsize size;
	return ioctl(fileno(view->out), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : USUAL_COLUMNS;
}

static bool is_for_person(const struct view *view)
{
	return view->color || isatty(fileno(view->out));
}

static int page_review(const struct view *view, const struct projects *projects, bool patch, bool stat,
		       struct error *err)
{
	AUTO(strv) paths = { 0 };
	vec_each(project, projects)
		strv_add(&paths, project->files.sandbox.project);
	struct review review = { projects, patch, stat, is_for_person(view), columns_of(view) };
	return page(view, &paths, print_review, &review, err);
}

int show_patch(const struct context *context, const struct projects *projects, struct error *err)
{
	return page_review(&context->view, projects, true, false, err);
}

static void print_in_sync(const struct context *context, const struct projects *projects)
{
	fputs(context->changes_may_be_elsewhere ? "No changes in this sandbox.\n"
	      : summary_has_left_out(projects)  ? "No changes in those paths.\n"
						: "In sync.\n",
	      context->view.out);
	render_review(&context->view, projects, LIST_ALL);
}

static void print_json(const struct view *view, const struct projects *projects)
{
	AUTO_FREE struct digest *ids = xcalloc(projects->len, sizeof(*ids));
	struct digest id = review_ids(projects, false, ids);
	for (size_t i = 0; i < projects->len; i++) {
		live_save_review(&projects->items[i], id.hex);
		if (projects->len > 1)
			live_save_review(&projects->items[i], ids[i].hex);
	}
	render_review_json_with_ids(view, projects, &id, ids);
}

static int show(const struct context *context, const struct projects *projects, bool pending, struct error *err)
{
	const struct view *view = &context->view;
	bool keeps = false;
	vec_each(project, projects) {
		keeps |= kept_holds_work(sandbox_original(&project->files.sandbox)->dir);
		pending = pending || has_unlisted(project);
		summary_behind(context, project);
	}
	if (context->policy->json)
		print_json(view, projects);
	else if (pending || (keeps && (!context->policy->patch || is_for_person(view))))
		return page_review(view, projects, context->policy->patch, context->policy->stat, err);
	else if (context->policy->patch && !is_for_person(view))
		report_note(context->report, "%s, so the patch is empty",
			    summary_kept(context, projects) || context->changes_may_be_elsewhere ||
					    summary_has_left_out(projects)
				    ? "nothing else is pending"
				    : "in sync");
	else
		print_in_sync(context, projects);
	return 0;
}

/* A client's look is no review by the user, and nor is a poll whose output goes nowhere. */
static bool can_be_seen(const struct context *context, const struct stat *output)
{
	return !context->policy->serving.on && (!stale_review_goes_nowhere(output) || context->policy->difftool);
}

/*
 * A review in a file counts once it is written. One on a terminal or in a pipe counts from its start, since its
 * reader may sync before it ends, or leave early.
 */
static int show_and_remember(const struct context *context, const struct projects *projects,
			     const struct strv *paths, bool pending, struct error *err)
{
	FILE *out = context->view.out;
	struct stat output;
	if (fstat(fileno(out), &output) < 0 || !can_be_seen(context, &output))
		return show(context, projects, pending, err);
	bool has_reader = isatty(fileno(out)) || S_ISFIFO(output.st_mode) || S_ISSOCK(output.st_mode);
	if (has_reader)
		remember(context, projects, paths);
	int shown = show(context, projects, pending, err);
	if (!has_reader && shown == 0 && fflush(out) == 0 && !ferror(out))
		remember(context, projects, paths);
	vec_each(project, projects) {
		if (has_reader && shown < 0)
			review_forget_held(project);
		if (context->policy->patch || context->policy->difftool)
			review_forget_changed(project);
	}
	return shown;
}

/* This is no review of what a sync would bring, so it is not remembered and has no id. */
static int show_against(struct context *context, struct tool *tool, struct projects *projects, struct error *err)
{
	const struct policy *policy = context->policy;
	const struct view *view = &context->view;
	AUTO(against) against = { 0 };
	if (against_compare(&against, context, projects, err) < 0)
		return -1;
	int code = difftool_review(context, tool, projects, err);
	if (code < 0)
		return -1;
	bool differs = false;
	vec_each(project, projects)
		differs |= review_has_pending(project);

	if (policy->json)
		render_review_json(view, projects, NULL);
	else if (!differs && policy->patch && !is_for_person(view))
		report_note(context->report, "no differences, so the patch is empty");
	else if (!differs)
		fputs("No differences.\n", view->out);
	else if (page_review(view, projects, policy->patch, policy->stat, err) < 0)
		return -1;
	return policy->exit_code && differs ? EXIT_NOT_ALL_DONE : code;
}

int cmd_check_diff(struct context *context, struct error *err)
{
	const struct policy *policy = context->policy;
	if (policy->json && (policy->patch || policy->stat))
		return fail_usage(err, "--%s is text, and does not go with --json; drop one of the two",
				  policy->patch ? "patch" : "stat");
	if (policy->against && policy->commits)
		return fail_usage(
			err, "--against compares only files, and does not go with --commits; drop one of the two");

	AUTO(tool) tool = TOOL_INIT;
	AUTO(projects) projects = { 0 };
	AUTO(strv) paths = { 0 };
	if ((policy->difftool && tool_prepare(&tool, context, err) < 0) ||
	    projects_open_to_read(context, &projects, &paths, err) < 0)
		return -1;
	if (policy->against)
		return show_against(context, policy->difftool ? &tool : NULL, &projects, err);
	vec_each(project, &projects)
		running_open_review(context, project);
	int code = difftool_review(context, policy->difftool ? &tool : NULL, &projects, err);
	if (code < 0 || review_projects(&projects, err) < 0)
		return -1;

	bool pending = false;
	vec_each(project, &projects) {
		if (paths_check(project, err) < 0)
			return -1;
		pending |= review_has_pending(project);
		if (running_lost_power(&project->files.sandbox))
			report_warning(context->report,
				       "%s: the machine went down during a run, so its files may be incomplete",
				       project->files.sandbox.label);
	}
	summary_hidden(context, &projects);
	summary_overlay_edits(context, &projects);
	if (!pending)
		summary_left_out(context, &projects);
	else
		summary_commits_left_out(context, &projects);

	if (show_and_remember(context, &projects, &paths, pending, err) < 0)
		return -1;
	return policy->exit_code && (pending || context->changes_may_be_elsewhere) ? EXIT_NOT_ALL_DONE : code;
}
