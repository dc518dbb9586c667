#include "cmd/project/stale_review.h"

#include <unistd.h>

#include "base/text.h"
#include "cmd/ui/advice.h"
#include "cmd/ui/prompt.h"
#include "cmd/ui/review.h"
#include "cmd/ui/summary.h"
#include "sync/reviewed/id.h"
#include "sync/reviewed/remember.h"
#include "sync/reviewed/stale.h"

bool stale_review_goes_nowhere(const struct stat *output)
{
	struct stat null;
	return S_ISCHR(output->st_mode) && stat("/dev/null", &null) == 0 && null.st_rdev == output->st_rdev;
}

void stale_review_remember(const struct context *context, const struct projects *projects)
{
	vec_each(project, projects) {
		AUTO(error) failure = { 0 };
		if (review_remember(project, isatty(fileno(context->view.out)), &failure) < 0)
			report_warning(context->report, "%s", failure.text);
	}
}

static bool names_held(const struct project *project)
{
	project_each_layer(layer, project)
		vec_each(change, &layer->changes)
			if (change->held && change_is_refused(change))
				return true;
	vec_each(repository, &project->repositories)
		vec_each(update, &repository->updates)
			if (!repository->excluded && (update->held || update->touches_held))
				return true;
	return false;
}

/* What --sync-risky refuses does not count, or the same command would pass when it is repeated. */
void stale_review_remember_held(const struct context *context, const struct project *project)
{
	AUTO(error) failure = { 0 };
	struct stat output;
	if (context->policy->sync_risky || context->policy->serving.on || !names_held(project) ||
	    fstat(STDERR_FILENO, &output) < 0 || stale_review_goes_nowhere(&output))
		return;
	if (review_remember(project, false, &failure) < 0)
		report_warning(context->report, "%s", failure.text);
}

static bool is_as_reviewed(const struct context *context, const struct projects *projects)
{
	AUTO_FREE char *id = text_lower(context->policy->reviewed);
	if (strlen(id) != sizeof(struct digest) - 1 || id[strspn(id, "0123456789abcdef")]) {
		report_warning(context->report,
			       "'%s' is no review's id, so nothing was applied; --check-diff --json gives one",
			       context->policy->reviewed);
		return false;
	}
	if (review_id_matches(projects, id))
		return true;
	report_warning(context->report,
		       "the changes are not those of that review, so nothing was applied; review them again, and "
		       "give the sync the same projects and patterns");
	return false;
}

struct differences {
	struct review_difference *items;
	size_t len;
};

static void differences_free(struct differences *differences)
{
	vec_free(differences, review_difference_free);
}

static void hide_same(const struct differences *differences, bool hidden)
{
	vec_each(difference, differences)
		vec_each(change, &difference->same)
			(*change)->excluded = hidden;
}

static void print_lines(const struct view *view, enum style style, const char *lead, const struct strv *lines)
{
	enum { LINE_LIMIT = 20 };
	for (size_t i = 0; i < lines->len && i <= LINE_LIMIT; i++) {
		if (i < LINE_LIMIT)
			view_printf(view, style, "%s%s", lead, lines->items[i]);
		else
			view_printf(view, style, "%s%zu more", lead, lines->len - i);
		view_end_line(view);
	}
}

static void print_difference(const struct view *view, const struct project *project,
			     const struct review_difference *difference)
{
	if (!difference->changes && !difference->of_git.len && !difference->vanished.len)
		return;
	view_printf(view, STYLE_BOLD, "Since you reviewed %s:", project->files.sandbox.label);
	view_end_line(view);
	print_lines(view, STYLE_CYAN, "", &difference->of_git);
	project_each_layer(layer, project)
		list_changes(view, &layer->changes, project_layer_prefix(project, layer), LIST_ALL);
	print_lines(view, STYLE_FAINT, "no longer pending: ", &difference->vanished);
}

/* Standard output may be a pipe, or JSON. */
static int ask(const struct context *context, const struct projects *projects,
	       const struct differences *differences, struct error *err)
{
	enum { YES, PATCH, NO };
	struct context asking = *context;
	asking.view = (struct view){ stderr, context->view.color };
	for (size_t i = 0; i < projects->len; i++)
		print_difference(&asking.view, &projects->items[i], &differences->items[i]);
	for (;;) {
		int answer = question_pick(&asking.view,
					   "Apply the changes as they are now: [y]es, [n]o, or show the [p]atch?",
					   ARGV("yes", "patch", "no"));
		if (answer == NO)
			report_note(context->report, "nothing was applied");
		if (answer != PATCH)
			return answer == YES;
		if (show_patch(&asking, projects, err) < 0)
			return -1;
	}
}

static int ask_if_stale(const struct context *context, const struct projects *projects, struct error *err)
{
	AUTO(differences) differences = { xcalloc(projects->len, sizeof(struct review_difference)), projects->len };
	bool is_stale = false;
	bool pending = false;
	for (size_t i = 0; i < projects->len; i++) {
		is_stale |= review_find_difference(&projects->items[i], &differences.items[i]);
		pending |= review_has_pending(&projects->items[i]);
	}
	if (!is_stale || !pending)
		return 1;
	hide_same(&differences, true);
	int answer = ask(context, projects, &differences, err);
	hide_same(&differences, false);
	return answer;
}

int stale_review_confirm(struct context *context, struct projects *projects, struct error *err)
{
	const struct policy *policy = context->policy;
	int confirmed = 1;
	if (review_projects(projects, err) < 0)
		return -1;
	if (policy->reviewed)
		confirmed = is_as_reviewed(context, projects);
	else if (policy->action == ACTION_SYNC_OUT && !policy->interactive && !policy->dry_run &&
		 isatty(STDIN_FILENO) && isatty(STDERR_FILENO))
		confirmed = ask_if_stale(context, projects, err);
	if (confirmed != 0 || !policy->json)
		return confirmed;
	vec_each(project, projects)
		project_each_layer(layer, project)
			vec_each(change, &layer->changes)
				change->chosen = false;
	summary_list(context, projects, "applied");
	return 0;
}

/* --after follows a run at once, so whoever gives it means to apply what nobody has reviewed. */
int stale_review_refuse_held(const struct context *context, struct projects *projects, struct error *err)
{
	const struct policy *policy = context->policy;
	if (!policy->sync_risky || action_of(policy)->runs_command)
		return 0;
	vec_each(project, projects)
		if (review_refuse_unseen(project, policy->action != ACTION_IMPORT, err) < 0)
			return -1;
	return 0;
}

void stale_review_explain_refusal(const struct context *context, const struct project *project)
{
	if (!project->has_unseen)
		return;
	vec_each(repository, &project->repositories)
		if (repository->held_unseen)
			report_warning(context->report, "the commits, refs and index in %s stay pending: %s",
				       repository->git.dir, repository->held_unseen);
	AUTO_FREE char *read = advice_read_patch(project);
	report_warning(context->report,
		       "--sync-risky refuses what is held and newer than the last review; read it first with %s",
		       read);
}
