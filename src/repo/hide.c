#include "repo/hide.h"

#include "base/path.h"
#include "base/pattern.h"
#include "base/words.h"
#include "change/plant.h"
#include "layer/hidden.h"
#include "repo/review.h"

bool hide_takes_git(const struct project *project)
{
	return hidden_covers(&project->policy->hide, ".git", true) ||
	       hidden_covers(&project->files.sandbox.hidden, ".git", true);
}

static void list_patterns(const struct project *project, struct strv *all, struct strv *fresh)
{
	const struct strv *stored = &project->files.sandbox.hidden;
	strv_extend(all, stored);
	strv_merge(all, &project->policy->hide);
	if (all->len)
		strv_add_all(fresh, (const char *const *)all->items + stored->len);
}

/* Sets *first to the first tracked file that the patterns cover, if there is one. */
static int find_tracked(const struct project *project, const struct strv *patterns, char **first, struct error *err)
{
	if (!patterns->len || !project->place.own || hide_takes_git(project))
		return 0;
	AUTO(git) git = git_at(project->place.own, project->place.top);
	AUTO(strv) tracked = { 0 };
	if (git_list(&git, ARGV("ls-files", "-z"), NULL, '\0', &tracked, err) < 0)
		return fail_context(err, "cannot tell whether git tracks a hidden file");
	const char *prefix = path_below(project->files.sandbox.project, git.top);
	vec_each(name, &tracked) {
		const char *path = path_below(*name, prefix);
		if (!*first && path && hidden_covers(patterns, path, false))
			*first = xstrdup(path);
	}
	return 0;
}

int hide_check(struct project *project, bool has_own_index, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO(strv) all = { 0 };
	AUTO(strv) fresh = { 0 };
	list_patterns(project, &all, &fresh);
	if (!fresh.len || !sandbox_holds_work(sandbox))
		return 0;
	if (project_review(project, err) < 0)
		return -1;
	vec_each(change, &project->files.changes)
		if (hidden_covers(&fresh, change->path, S_ISDIR(change_mode(change))))
			return fail(
				err,
				"--hide takes in %s, which has a pending change in %s; sync first, or use --name for another sandbox",
				change->path, sandbox->label);
	AUTO_FREE char *tracked = NULL;
	if (has_own_index && find_tracked(project, &fresh, &tracked, err) < 0)
		return -1;
	if (tracked)
		return fail(
			err,
			"--hide takes in %s, which git tracks, and %s has commits or staged changes; sync first, or use --name for another sandbox",
			tracked, sandbox->label);
	return 0;
}

/* A mistyped pattern leaves in view what its user takes for hidden. */
static void warn_of_idle_patterns(const struct project *project, const struct strv *found)
{
	const struct policy *policy = project->policy;
	for (size_t i = 0; i < policy->hide.len; i++) {
		const char *pattern = policy->hide.items[i];
		bool used = policy->hide_origins.items[i].rank != RANK_COMMAND_LINE || project->siblings->len > 1 ||
			    (project->git.sandbox.project && pattern_covers(pattern, ".git", true));
		vec_each(path, found)
			used = used || pattern_covers(pattern, *path, true);
		if (!used)
			report_warning(project->files.workspace.report, "--hide %s matches nothing in %s", pattern,
				       project->files.sandbox.label);
	}
}

static int cover_all(const struct project *project, struct error *err)
{
	const struct workspace *workspace = &project->files.workspace;
	const struct sandbox *sandbox = workspace->sandbox;
	AUTO(strv) found = { 0 };
	if (hidden_find(&sandbox->hidden, workspace->project, "", &found) < 0) {
		error_set_errno(err, "cannot search %s/%s for files to hide", sandbox->project, *vec_last(&found));
		return fail_advice(err, "hide that directory too");
	}
	vec_each(path, &found)
		if (plant_cover(workspace, *path) < 0)
			return fail_errno(err, "cannot hide %s in %s", *path, sandbox->path);
	warn_of_idle_patterns(project, &found);
	return 0;
}

int hide_files(struct project *project, struct error *err)
{
	struct sandbox *sandbox = &project->files.sandbox;
	struct report *report = project->files.workspace.report;
	AUTO(strv) all = { 0 };
	AUTO(strv) fresh = { 0 };
	list_patterns(project, &all, &fresh);
	project->hid_before = sandbox->hidden.len;
	if (!all.len)
		return 0;
	AUTO_FREE char *stored = words_quote(&sandbox->hidden);
	if (all.len > project->policy->hide.len)
		report_note(report, "%s goes on hiding %s until nothing is pending", sandbox->label, stored);

	AUTO_FREE char *tracked = NULL;
	if ((fresh.len && sandbox_set_hidden(sandbox, &all, err) < 0) || cover_all(project, err) < 0 ||
	    find_tracked(project, &all, &tracked, err) < 0)
		return -1;
	if (tracked)
		report_warning(
			report,
			"%s is hidden, but git tracks it, so its history still holds it; --hide /.git hides that too",
			tracked);
	return tracked != NULL;
}

int hide_forget_run(struct project *project, struct error *err)
{
	struct sandbox *sandbox = &project->files.sandbox;
	if (!policy_overlays(project->policy) || sandbox->hidden.len <= project->hid_before)
		return 0;
	return sandbox_set_hidden(sandbox, &(struct strv){ sandbox->hidden.items, project->hid_before }, err);
}
