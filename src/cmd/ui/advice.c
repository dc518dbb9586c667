#include "cmd/ui/advice.h"

#include "base/escape.h"
#include "base/path.h"
#include "base/text.h"
#include "cmd/ui/summary.h"

/* A command with more patterns than this asks instead. */
enum { PATTERN_LIMIT = 20 };

/* Adds an option whose pattern is just this path. False if no such pattern could be printed. */
static bool add_path(struct strv *options, const char *flag, const char *path)
{
	AUTO(buf) pattern = { 0 };
	AUTO_FREE char *shown = escape_text(path);
	buf_puts(&pattern, "/");
	for (const char *at = path; *at; at++)
		buf_printf(&pattern, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
	strv_add_all(options, ARGV(flag, pattern.data));
	return streq(shown, path) && options->len <= 2 * (size_t)PATTERN_LIMIT;
}

/* A deletion holds no work, and goes with its directory's unless the user has left it out. */
static bool is_other_work(const struct policy *policy, const struct change *change)
{
	bool is_pending = !change->internal && (!change->chosen || policy->dry_run);
	return is_pending && (change->ours.mode || change->excluded);
}

static bool leads_to_any(const char *dir, const struct strv *paths)
{
	vec_each(path, paths)
		if (path_within(*path, dir))
			return true;
	return false;
}

/* Adds the options that choose these paths, without whatever else is pending below a directory among them. */
static bool add_patterns(struct strv *options, const struct project *project, const struct strv *paths)
{
	const char *last = NULL;
	vec_each(path, paths) {
		if (last && path_within(*path, last))
			continue;
		if (!add_path(options, "--sync-only", *path))
			return false;
		last = *path;
	}
	project_each_layer(layer, project) {
		AUTO_FREE char *spared = NULL;
		vec_each(change, &layer->changes) {
			AUTO_FREE char *path = path_join(project_layer_prefix(project, layer), change->path);
			if (!is_other_work(project->policy, change) || !path_within_any(path, paths) ||
			    leads_to_any(path, paths) || (spared && path_within(path, spared)))
				continue;
			if (!add_path(options, "--sync-exclude", path))
				return false;
			replace_text(&spared, take_ptr(&path));
		}
	}
	return true;
}

/* A command for just these paths. It asks instead if they cannot be named, or if the config's patterns add others.
 */
static char *command_for(const struct project *project, const char *const *action, const struct strv *paths)
{
	AUTO(strv) patterns = { 0 };
	AUTO(strv) options = { 0 };
	strv_add_all(&options, action);
	if (project->policy->sync_ignored)
		strv_add(&options, "--sync-ignored");
	if (!project->policy->config_has_sync_only && add_patterns(&patterns, project, paths))
		strv_extend(&options, &patterns);
	else
		strv_add(&options, "--interactive");
	return summary_command(&project->files.sandbox, (const char *const *)options.items);
}

char *advice_discard_repository(const struct project *project, const struct repository *repository)
{
	AUTO(strv) paths = { 0 };
	strv_add(&paths, project_repository_path(project, repository));
	return command_for(project, ARGV("--sync-in"), &paths);
}

static void advise_on_checkout(const struct context *context, const struct project *project,
			       const struct repository *repository, const struct checkout *checkout)
{
	const struct index_diff_entry *first = NULL;
	size_t count = 0;
	vec_each(entry, &checkout->committed) {
		const struct change *change = checkout_change(checkout, &project->files, entry->path);
		if (change && change->chosen && !count++)
			first = entry;
	}
	if (!first)
		return;
	AUTO(error) unknown = { 0 };
	AUTO_FREE char *id = NULL;
	git_ask(&repository->git, ARGV("rev-list", "-1", checkout->ours.id, "--", first->path), &id, &unknown);
	AUTO_FREE char *more =
		count > 1 ? xasprintf(", and commits have %zu more of them", count - 1) : xstrdup("");
	AUTO_FREE char *discard = advice_discard_repository(project, repository);
	report_warning(context->report,
		       "commit %.7s still has the change to %s%s, which a sync would put in your history",
		       id ? id : checkout->ours.id, first->path, more);
	report_warning(context->report, "amend it in a run, or discard the commits and keep the other files: %s",
		       discard);
}

void advice_on_committed(const struct context *context, const struct project *project)
{
	vec_each(repository, &project->repositories)
		vec_each(checkout, &repository->checkouts)
			if (!repository->discarded && checkout->ours.id)
				advise_on_checkout(context, project, repository, checkout);
}

char *advice_read_patch(const struct project *project)
{
	AUTO(strv) options = { 0 };
	AUTO(strv) named = { 0 };
	bool can_name = true;
	vec_each(path, &project->ignoring.taken)
		can_name = can_name && add_path(&named, "--sync-only", *path);
	strv_add_all(&options, ARGV("--check-diff", "--patch"));
	if (project->policy->sync_ignored || !can_name)
		strv_add(&options, "--sync-ignored");
	else
		strv_extend(&options, &named);
	return summary_command(&project->files.sandbox, (const char *const *)options.items);
}

/* The changes that a sync refused for one reason. */
struct refused {
	struct strv paths;
	size_t in_hunks;      /* how many can be settled hunk by hunk */
	bool fits_merge_tool; /* --mergetool would open one of them */
	bool for_both;        /* one is both held and a conflict */
};

static void refused_free(struct refused *refused)
{
	strv_free(&refused->paths);
}

static void advise_on_conflicts(const struct context *context, const struct project *project,
				const struct refused *conflicts)
{
	const struct strv *paths = &conflicts->paths;
	const char *risky = conflicts->for_both && context->policy->sync_risky ? "--sync-risky" : NULL;
	AUTO_FREE char *take = command_for(project, ARGV("--sync-out", "--force", risky), paths);
	AUTO_FREE char *merge = command_for(project, ARGV("--sync-out", "--mergetool", risky), paths);
	AUTO_FREE char *keep = command_for(project, ARGV("--sync-in"), paths);
	struct report *report = context->report;
	report_warning(report, "%zu conflict%s left pending in %s", paths->len, plural(paths->len),
		       project->files.sandbox.label);
	if (conflicts->fits_merge_tool)
		report_warning(report, "to decide in your merge tool: %s", merge);
	report_warning(report, "to take the sandbox's %s: %s",
		       !conflicts->in_hunks ? "version"
		       : conflicts->in_hunks == paths->len
			       ? "side of each conflicting hunk"
			       : "side of each conflicting hunk, and all of what cannot be merged",
		       take);
	report_warning(report, "to discard all of the sandbox's edits to %s and keep the host's: %s",
		       paths->len == 1 ? "it" : "them", keep);
}

/* Whether part of a repository stays in the sandbox along with the held changes, as their index entries do. */
static bool waits_for_held(const struct repository *repository)
{
	bool waits = false;
	vec_each(checkout, &repository->checkouts)
		waits |= checkout->left_staged || checkout_is_synced_as_files(checkout);
	return waits && !repository->excluded;
}

static void advise_on_held(const struct context *context, const struct project *project, struct refused *held)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	size_t count = held->paths.len;
	vec_each(repository, &project->repositories)
		if (waits_for_held(repository))
			strv_add(&held->paths, project_repository_path(project, repository));
	AUTO_FREE char *read = advice_read_patch(project);
	AUTO_FREE char *apply = command_for(
		project, ARGV("--sync-out", "--sync-risky", held->for_both ? "--force" : NULL), &held->paths);
	report_warning(context->report, "%zu held change%s left pending in %s; read with %s, then apply with %s",
		       count, plural(count), sandbox->label, read, apply);
}

/* Returns whether there is any such file. */
static bool advise_on_withheld(const struct context *context, const struct project *project)
{
	bool any = false;
	project_each_layer(layer, project)
		vec_each(change, &layer->changes) {
			if (!change->chosen || !change->leaves_out || change->internal)
				continue;
			AUTO_FREE char *path = path_join(project_layer_prefix(project, layer), change->path);
			report_warning(
				context->report,
				"%s does not get the sandbox's version of %s, which would change a secret that "
				"was withheld or bring its placeholder; make that edit on the host",
				path, change->left_names ? change->left_names : "some settings");
			any = true;
		}
	return any;
}

bool advice_on_refused(const struct context *context, const struct project *project)
{
	AUTO(refused) conflicts = { 0 };
	AUTO(refused) held = { 0 };
	bool any = false;
	project_each_layer(layer, project)
		vec_each(change, &layer->changes) {
			any |= change_is_refused(change);
			/* A held conflict needs two decisions, and the advice is for the one that is next. */
			struct refused *reason = change->conflict && !context->policy->force ? &conflicts
						 : change->held                              ? &held
											     : NULL;
			if (!change_is_refused(change) || change->waiting || !reason)
				continue;
			strv_take(&reason->paths, path_join(project_layer_prefix(project, layer), change->path));
			reason->in_hunks += change->content != NULL;
			reason->fits_merge_tool |=
				change->content && (!change->held || context->policy->sync_risky);
			reason->for_both |= change->conflict && change->held;
		}
	if (conflicts.paths.len)
		advise_on_conflicts(context, project, &conflicts);
	if (held.paths.len)
		advise_on_held(context, project, &held);
	/* What waits for git, or for a review, has a closing line of its own. */
	bool is_explained = conflicts.paths.len || held.paths.len || project->has_unseen;
	vec_each(repository, &project->repositories)
		is_explained |= repository_is_shown(repository);
	if (any && !is_explained)
		report_warning(context->report, "some changes were left pending in %s, for the reasons given above",
			       project->files.sandbox.label);
	return advise_on_withheld(context, project) || any;
}
