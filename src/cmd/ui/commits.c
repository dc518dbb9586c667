#include "cmd/ui/commits.h"

#include "base/path.h"
#include "base/text.h"
#include "cmd/ui/patch.h"
#include "cmd/ui/unlisted_lines.h"

struct lines {
	const struct view *view;
	bool commented;
	const char *place; /* of the repository, unless it is the project's own */
};

/* As a path of the project. */
static char *place_of(const struct project *project, const struct repository *repository)
{
	const char *top = repository_git(repository)->top;
	if (top && same_text(top, project->location.top))
		return NULL;
	const char *below = top ? path_below(top, project->files.sandbox.project) : NULL;
	if (below && !*below)
		return NULL;
	return below ? xstrdup(below)
		     : path_join(project_layer_prefix(project, repository->layer), repository->dir);
}

static void begin(const struct lines *lines)
{
	if (lines->commented)
		patch_begin_comment(lines->view);
}

static void begin_heading(const struct lines *lines)
{
	begin(lines);
	if (lines->place)
		view_printf(lines->view, STYLE_PLAIN, "in %s, ", lines->place);
}

static const char *kind_of(const struct ref_update *update)
{
	return text_after(update->ref, "refs/heads/")     ? "branch "
	       : text_after(update->ref, "refs/tags/")    ? "tag "
	       : text_after(update->ref, "refs/remotes/") ? "remote branch "
	       : streq(update->ref, "HEAD")               ? "detached "
							  : "";
}

static void list_update(const struct lines *lines, const struct ref_update *update)
{
	const struct view *view = lines->view;
	size_t count = ref_update_is_branch(update) ? update->commits.len : 0;
	bool fresh = !update->old || streq(update->ref, "refs/stash");
	begin_heading(lines);
	view_printf(view, STYLE_CYAN, "%s%s:", kind_of(update), refs_short_name(update->ref));
	if (count)
		view_printf(view, STYLE_PLAIN, " %s%zu commit%s",
			    fresh && !streq(update->ref, "HEAD") ? "new, " : "", count, plural(count));
	else
		view_printf(view, STYLE_PLAIN, " %s", fresh ? "new" : update->new ? "moved" : "deleted");
	if (update->refused)
		view_printf(view, STYLE_YELLOW, " (not carried over: %s)", update->refused);
	else if (update->held)
		view_printf(view, STYLE_RED, " (held: %s)", update->held);
	else if (update->import_branch)
		view_printf(view, STYLE_YELLOW, " (on %s)", refs_short_name(update->import_branch));
	else if (update->blocked)
		view_printf(view, STYLE_YELLOW, " (for an import branch: %s)", update->blocked);
	view_end_line(view);

	vec_each_reverse(commit, &update->commits) {
		begin(lines);
		view_printf(view, STYLE_YELLOW, "  %.7s", commit->id);
		view_printf(view, STYLE_PLAIN, " %s", commit->subject);
		view_end_line(view);
	}
}

static char *head_name(const struct head *head)
{
	return head->branch ? xstrdup(refs_short_name(head->branch)) : xasprintf("%.7s", head->id ? head->id : "");
}

static void list_checkout(const struct lines *lines, const struct checkout *checkout)
{
	const struct view *view = lines->view;
	if (checkout->unfinished) {
		begin_heading(lines);
		view_printf(view, STYLE_YELLOW, "%s is unfinished in the sandbox", checkout->unfinished);
		view_end_line(view);
	}
	if (checkout_switches(checkout)) {
		AUTO_FREE char *from = head_name(&checkout->host);
		AUTO_FREE char *to = head_name(&checkout->ours);
		begin_heading(lines);
		view_printf(view, STYLE_CYAN, "checkout:");
		view_printf(view, STYLE_PLAIN, " %s -> %s", from, to);
		if (checkout->blocked)
			view_printf(view, STYLE_YELLOW, " (waiting: %s)", checkout->blocked);
		view_end_line(view);
	}
}

static void list_refs(const struct view *view, const struct project *project, const struct repository *repository,
		      enum listing listing, bool commented)
{
	AUTO_FREE char *place = place_of(project, repository);
	struct lines lines = { view, commented, place };
	bool all = listing == LIST_ALL || repository->discarded;
	if (all && repository->problem) {
		begin_heading(&lines);
		view_printf(view, STYLE_RED, "git's state in the sandbox cannot be read: %s", repository->problem);
		view_end_line(view);
	}
	vec_each(update, &repository->updates)
		if (all || update->applied || update->import_branch)
			list_update(&lines, update);
	vec_each(checkout, &repository->checkouts)
		if (all || checkout->applied)
			list_checkout(&lines, checkout);
}

/* Whether the host gets the repository's objects. After a sync it is too late to find what was unlisted. */
static bool is_brought(const struct project *project, const struct repository *repository)
{
	return (project->policy->dry_run || repository->unlisted) && (repository->installed || repository->emptied);
}

static void list_contents(const struct view *view, const struct project *project, struct repository *repository,
			  bool commented)
{
	if (commented)
		comment_unlisted(view, repository, unlisted_find(project, repository));
	else
		list_unlisted(view, unlisted_find(project, repository));
}

void list_repository(const struct view *view, const struct project *project, struct repository *repository,
		     enum listing listing, bool commented)
{
	if (listing == LIST_REFUSED)
		return;
	if (repository_is_shown(repository))
		list_refs(view, project, repository, listing, commented);
	if (listing == LIST_ALL || is_brought(project, repository))
		list_contents(view, project, repository, commented);
}

void list_repositories(const struct view *view, const struct project *project, enum listing listing, bool commented)
{
	vec_each(repository, &project->repositories)
		list_repository(view, project, repository, listing, commented);
	vec_each(repository, &project->new_repositories)
		if (listing == LIST_ALL)
			list_contents(view, project, repository, commented);
}

static int log_each(const struct view *view, const struct project *project, const struct repositories *repositories,
		    struct log_options options, struct error *err)
{
	vec_each(repository, repositories) {
		AUTO_FREE char *place = place_of(project, repository);
		options.place = place;
		if (commit_log_print(view, project, repository, options, err) < 0)
			return -1;
	}
	return 0;
}

int log_repositories(const struct view *view, const struct project *project, struct log_options options,
		     struct error *err)
{
	return log_each(view, project, &project->repositories, options, err) < 0
		       ? -1
		       : log_each(view, project, &project->new_repositories, options, err);
}

bool has_unlisted(const struct project *project)
{
	vec_each(repository, &project->repositories) {
		const struct unlisted *unlisted = unlisted_find(project, repository);
		if (unlisted->versions.len || unlisted->problem)
			return true;
	}
	return false;
}

static json_t *placed(json_t *object, const char *place)
{
	if (place)
		json_set_path(object, "repository", place);
	return object;
}

static json_t *ref_as_json(const struct repository *repository, const struct ref_update *update,
			   const char *result_key)
{
	json_t *object = json_pack("{so so so so so}", "ref", json_text(update->ref), "old", json_text(update->old),
				   "new", json_text(update->new), "diverted", json_text(update->blocked), "refused",
				   json_text(update->refused));
	json_object_set_new(object, "held", json_text(update->held));
	if (update->import_branch)
		json_object_set_new(object, "import_branch", json_text(update->import_branch));
	if (result_key)
		json_object_set_new(object, result_key, json_boolean(update->applied || repository->discarded));
	return object;
}

static void add_checkout(json_t *checkouts, const struct checkout *checkout, const char *place)
{
	const struct head *ours = &checkout->ours;
	if (!checkout->unfinished && !checkout_switches(checkout) && !checkout->staged_only.len)
		return;
	json_t *staged = json_array();
	vec_each(path, &checkout->staged_only)
		json_array_append_new(staged, json_text(*path));
	const char *head = !checkout_switches(checkout) ? NULL : ours->branch ? ours->branch : ours->id;
	json_array_append_new(checkouts, placed(json_pack("{so so so}", "head", json_text(head), "index", staged,
							  "unfinished", json_text(checkout->unfinished)),
						place));
}

static void add_problem(json_t *problems, const char *reason, const char *place)
{
	if (reason)
		json_array_append_new(problems, placed(json_pack("{so}", "reason", json_text(reason)), place));
}

static void add_placed(json_t *list, json_t *objects, const char *place)
{
	for (size_t i = 0; i < json_array_size(objects); i++)
		json_array_append(list, placed(json_array_get(objects, i), place));
}

static void add_contents(const struct project *project, struct repository *repository, json_t *unlisted,
			 json_t *log, json_t *problems)
{
	AUTO_FREE char *place = place_of(project, repository);
	json_auto_t *versions = unlisted_as_json(unlisted_find(project, repository));
	add_placed(unlisted, versions, place);
	add_problem(problems, repository->unlisted->problem, place);

	AUTO(error) unreadable = { 0 };
	json_auto_t *commits = json_array();
	if (project->policy->commits && commit_log_as_json(commits, project, repository, &unreadable) < 0)
		add_problem(problems, unreadable.text, place);
	add_placed(log, commits, place);
}

/* Sets "unlisted", and "log" for --commits. */
static void set_contents(json_t *object, const struct project *project, json_t *problems)
{
	json_auto_t *unlisted = json_array();
	json_auto_t *log = json_array();
	vec_each(repository, &project->repositories)
		add_contents(project, repository, unlisted, log, problems);
	vec_each(repository, &project->new_repositories)
		add_contents(project, repository, unlisted, log, problems);
	if (json_array_size(unlisted))
		json_object_set(object, "unlisted", unlisted);
	if (project->policy->commits)
		json_object_set(object, "log", log);
}

void json_set_repositories(json_t *object, const struct project *project, const char *result_key)
{
	json_auto_t *commits = json_array();
	json_auto_t *refs = json_array();
	json_auto_t *checkouts = json_array();
	json_auto_t *problems = json_array();
	vec_each(repository, &project->repositories) {
		AUTO_FREE char *place = place_of(project, repository);
		if (!repository_is_shown(repository))
			continue;
		add_problem(problems, repository->problem, place);
		vec_each(checkout, &repository->checkouts)
			add_checkout(checkouts, checkout, place);
		vec_each(update, &repository->updates) {
			json_array_append_new(refs, placed(ref_as_json(repository, update, result_key), place));
			vec_each_reverse(commit, &update->commits)
				json_array_append_new(
					commits,
					placed(json_pack("{so ss so}", "ref", json_text(update->ref), "id",
							 commit->id, "subject", json_text(commit->subject)),
					       place));
		}
	}
	json_object_set(object, "commits", commits);
	json_object_set(object, "refs", refs);
	if (json_array_size(checkouts))
		json_object_set(object, "checkouts", checkouts);
	if (!result_key || (project->policy->dry_run && streq(result_key, "applied")))
		set_contents(object, project, problems);
	if (json_array_size(problems))
		json_object_set(object, "problems", problems);
}
