#include "sync/hide.h"

#include "base/path.h"
#include "base/pattern.h"
#include "base/words.h"
#include "state/hide_patterns.h"
#include "state/running.h"
#include "sync/files/layer_write.h"
#include "sync/files/scan.h"

bool hide_covers_git(const struct project *project)
{
	return hidden_covers(&project->policy->hide, ".git", true) ||
	       hidden_covers(&project->files.sandbox.hidden, ".git", true);
}

static void list_patterns(const struct project *project, struct strv *all, struct strv *added)
{
	const struct strv *stored = &project->files.sandbox.hidden;
	strv_extend(all, stored);
	strv_merge(all, &project->policy->hide);
	AUTO(strv) earlier = { 0 };
	if (project->policy->enter) /* --enter was meant for the run that has just ended. */
		running_read_hidden(&project->files.sandbox, &earlier);
	strv_merge(all, &earlier);
	if (all->len)
		strv_add_all(added, (const char *const *)all->items + stored->len);
}

/* Adds the tracked files that the patterns cover. */
static int find_tracked(const struct project *project, const struct strv *patterns, struct strv *found,
			struct error *err)
{
	if (!patterns->len || !project->location.own || hide_covers_git(project))
		return 0;
	AUTO(git) git = git_at(project->location.own, project->location.top);
	AUTO(strv) tracked = { 0 };
	if (git_list(&git, ARGV("ls-files", "-z"), NULL, '\0', &tracked, err) < 0)
		return fail_context(err, "cannot tell whether git tracks a hidden file");
	const char *prefix = path_below(project->files.sandbox.project, git.top);
	vec_each(name, &tracked) {
		const char *path = path_below(*name, prefix);
		if (path && hidden_covers(patterns, path, false))
			strv_add(found, path);
	}
	return 0;
}

int hide_check(struct project *project, bool has_own_index, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO(strv) all = { 0 };
	AUTO(strv) added = { 0 };
	list_patterns(project, &all, &added);
	if (project->policy->mode.value == MODE_WRITE && sandbox->hidden.len)
		return fail(
			err,
			"%s hides %s, which the mode write cannot; sync first, or use --name for another sandbox",
			sandbox->label, sandbox->hidden.items[0]);
	if (project->shows_git && hidden_covers(&all, ".git", true))
		return fail(err, "%s was last run without its repository; add --hide /.git", sandbox->label);
	if (!added.len || !sandbox_holds_work(sandbox))
		return 0;
	/* The sandbox's copy of an ignored file would stay visible as well. */
	struct workspace unignoring = project->files.workspace;
	unignoring.ignoring = NULL;
	AUTO(changes) changes = { 0 };
	if (scan_layer(&unignoring, &changes, err) < 0)
		return -1;
	vec_each(change, &changes)
		if (hidden_covers(&added, change->path, S_ISDIR(change_mode(change))))
			return fail(
				err,
				"--hide takes in %s, which has a pending change in %s; sync or discard that path first, or use --name for another sandbox",
				change->path, sandbox->label);
	AUTO(strv) tracked = { 0 };
	if (has_own_index && find_tracked(project, &added, &tracked, err) < 0)
		return -1;
	if (tracked.len)
		return fail(
			err,
			"--hide takes in %s, which git tracks, and %s has commits or staged changes; sync first, or use --name for another sandbox",
			tracked.items[0], sandbox->label);
	return 0;
}

/* A mistyped pattern leaves files visible that the user believes to be hidden. */
static void warn_of_unused_patterns(const struct project *project, const struct strv *found)
{
	const struct policy *policy = project->policy;
	struct report *report = project->files.workspace.report;
	const char *label = project->files.sandbox.label;
	for (size_t i = 0; i < policy->hide.len; i++) {
		const char *pattern = policy->hide.items[i];
		bool used = project->siblings->len > 1 ||
			    (project->git.sandbox.project && pattern_covers(pattern, ".git", true));
		vec_each(path, found)
			used = used || pattern_covers(pattern, *path, true);
		if (!used && policy->hide_origins.items[i].rank == RANK_COMMAND_LINE)
			report_warning(report, "--hide %s matches nothing in %s", pattern, label);
		else if (!used)
			report_detail(report, "hide = %s matches nothing in %s", pattern, label);
	}
}

static int check_mounts(const struct sandbox *sandbox, const struct plan *plan, const char *hidden,
			struct error *err)
{
	AUTO_FREE char *path = path_join(sandbox->project, hidden);
	vec_each(step, &plan->steps) {
		if (!step_shows_host(step) || step->kind == STEP_PROJECT)
			continue;
		const char *rest = path_below(path, step->source);
		AUTO_FREE char *place = rest ? path_join(step->dest, rest) : NULL;
		if (path_within(step->source, path) || (place && plan_parent(plan, place) == step))
			return fail(
				err,
				"%s: the mount of %s would show %s, which is to be hidden; mount less, or hide less",
				step->origin.label, step->source, hidden);
	}
	return 0;
}

static int write_whiteouts(const struct project *project, const struct plan *plan, struct error *err)
{
	const struct workspace *workspace = &project->files.workspace;
	const struct sandbox *sandbox = workspace->sandbox;
	AUTO(strv) found = { 0 };
	if (hidden_find(&sandbox->hidden, workspace->project, "", &found) < 0) {
		error_set_errno(err, "cannot search %s/%s for files to hide", sandbox->project, *vec_last(&found));
		return fail_advice(err, "hide that directory too");
	}
	vec_each(path, &found)
		if (check_mounts(sandbox, plan, *path, err) < 0)
			return -1;
	vec_each(path, &found)
		if (layer_write_whiteout(workspace, *path) < 0)
			return fail_errno(err, "cannot hide %s in %s", *path, sandbox->path);
	warn_of_unused_patterns(project, &found);
	return 0;
}

void hide_warn_of_dropped_patterns(const struct project *project, const struct strv *patterns)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO(strv) earlier = { 0 };
	AUTO(strv) dropped = { 0 };
	running_read_hidden(sandbox, &earlier);
	vec_each(pattern, &earlier)
		if (!strv_has(patterns, *pattern))
			strv_add(&dropped, *pattern);
	AUTO_FREE char *words = words_quote(&dropped);
	if (dropped.len)
		report_warning(
			project->files.workspace.report,
			"unlike the last, this run does not hide %s; the config key hide holds for every run",
			words);
	if (earlier.len || patterns->len)
		running_write_hidden(sandbox, patterns);
}

int hide_files(struct project *project, const struct plan *plan, struct error *err)
{
	struct sandbox *sandbox = &project->files.sandbox;
	struct report *report = project->files.workspace.report;
	AUTO(strv) all = { 0 };
	AUTO(strv) added = { 0 };
	list_patterns(project, &all, &added);
	project->hid_before = sandbox->hidden.len;
	hide_warn_of_dropped_patterns(project, &all);
	if (!all.len)
		return 0;
	AUTO_FREE char *words = words_quote(&all);
	if (all.len > project->policy->hide.len)
		report_note(report, "%s goes on hiding %s, for now", sandbox->label, words);

	AUTO(strv) tracked = { 0 };
	if ((added.len && sandbox_set_hidden(sandbox, &all, err) < 0) || write_whiteouts(project, plan, err) < 0 ||
	    find_tracked(project, &all, &tracked, err) < 0)
		return -1;
	AUTO_FREE char *more = tracked.len > 1 ? xasprintf(", and %zu more", tracked.len - 1) : xstrdup("");
	if (tracked.len)
		report_warning(
			report,
			"%s is hidden, but git tracks it, so its history still holds it%s; --hide /.git hides that too",
			tracked.items[0], more);
	return tracked.len > 0;
}

int hide_forget_run(struct project *project, struct error *err)
{
	struct sandbox *sandbox = &project->files.sandbox;
	if (!policy_overlays(project->policy) || sandbox->hidden.len <= project->hid_before)
		return 0;
	return sandbox_set_hidden(sandbox, &(struct strv){ sandbox->hidden.items, project->hid_before }, err);
}
