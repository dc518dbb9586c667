#include "ops/outcome.h"

#include "base/escape.h"
#include "base/path.h"
#include "base/text.h"
#include "base/words.h"
#include "render/kept.h"
#include "render/review.h"
#include "store/kept.h"
#include "sys/file.h"

void outcome_list(const struct context *context, const struct projects *projects, const char *key)
{
	if (context->policy->json)
		render_review_json(&context->view, projects, key);
	else if (context->report->verbosity > VERBOSITY_QUIET || context->policy->dry_run)
		render_review(&context->view, projects, LIST_CHOSEN);
	fflush(context->view.out);
}

char *outcome_amount(struct tally tally)
{
	size_t changes = tally.changes;
	size_t commits = tally.commits;
	if (changes && commits)
		return xasprintf("%zu change%s and %zu commit%s", changes, plural(changes), commits,
				 plural(commits));
	if (changes || commits)
		return xasprintf("%zu %s%s", changes + commits, changes ? "change" : "commit",
				 plural(changes + commits));
	return tally.git ? xstrdup("changes to git's refs or index") : NULL;
}

struct tally outcome_tally(const struct project *project, bool with_landed)
{
	struct tally tally = { 0 };
	project_each_layer(layer, project)
		vec_each(change, &layer->changes)
			tally.changes += change->chosen && change_is_shown(change);
	vec_each(repository, &project->repositories) {
		tally.git |= repository->discarded && repository_is_pending(repository);
		AUTO(strv) ids = { 0 };
		vec_each(update, &repository->updates) {
			tally.git |= update->carried;
			if (update->carried || repository->discarded || (with_landed && update->landing))
				update_list_commits(update, &ids);
		}
		tally.commits += strv_count_distinct(&ids);
		vec_each(checkout, &repository->checkouts)
			tally.git |= checkout->followed &&
				     (checkout->moves || checkout->staged.len > checkout->left_staged);
	}
	return tally;
}

void outcome_hidden(const struct context *context, const struct projects *projects)
{
	vec_each(project, projects) {
		const struct strv *hidden = &project->files.changes.hidden;
		AUTO_FREE char *more = hidden->len > 1 ? xasprintf(" and %zu more", hidden->len - 1) : xstrdup("");
		if (hidden->len)
			report_note(
				context->report,
				"%s has its own %s%s, which no sync applies, since that path is hidden; --sync-in discards it",
				project->files.sandbox.label, hidden->items[0], more);
	}
}

static void name_kept(const struct context *context, const struct sandbox *sandbox, const char *entry)
{
	AUTO_FREE char *label = kept_label(sandbox, entry, context->user->real_home);
	AUTO(strv) words = { 0 };
	if (!streq(sandbox->name, DEFAULT_NAME))
		strv_add_all(&words, ARGV("--name", sandbox->name));
	strv_add_all(&words, ARGV(sandbox->project, entry));
	AUTO_FREE char *line = words_quote(&words);
	AUTO_FREE char *shown = escape_text(line);
	if (file_exists(AT_FDCWD, entry))
		report_note(context->report, "%s is kept in the sandbox, apart from the host's of that name",
			    label);
	else if (!streq(shown, line)) /* As printed, the command would name another file. */
		report_note(context->report, "%s is kept in the sandbox", label);
	else
		report_note(context->report, "%s is kept in the sandbox; copy it out with: agentwrap --sync-out %s",
			    label, line);
}

bool outcome_kept(const struct context *context, const struct projects *projects)
{
	bool any = false;
	vec_each(project, projects) {
		AUTO(strv) entries = { 0 };
		if (!project->keeps_nothing)
			kept_list(project->files.sandbox.dir, &entries);
		vec_each(entry, &entries)
			name_kept(context, &project->files.sandbox, *entry);
		any |= entries.len > 0;
	}
	return any;
}

bool outcome_left_out(const struct context *context, const struct projects *projects)
{
	bool any = false;
	vec_each(project, projects) {
		project_each_layer(layer, project)
			vec_each(change, &layer->changes)
				any |= change->excluded && !change->internal;
		vec_each(repository, &project->repositories)
			any |= repository->excluded && repository_is_pending(repository);
	}
	if (any)
		report_note(
			context->report,
			"some changes are pending, but --sync-exclude, --sync-only or [sync] in the config hides them");
	return any;
}

/* "git", with the way to the repository unless the user stands in it. */
static char *git_command(const struct context *context, const struct git *git)
{
	const char *dir = git->top ? git->top : git->dir;
	AUTO(git_place) here = { 0 };
	AUTO_FREE char *quoted = escape_shell(dir);
	bool inside = git_place_around(&here, context->user->cwd, context->user) && streq(here.top, dir);
	return inside ? xstrdup("git") : xasprintf("git -C %s", quoted);
}

static const struct git *git_for(const struct repository *repository, const struct update *update)
{
	const struct checkout *checkout = repository_worked_in(repository, update);
	return checkout ? &checkout->git : repository_git(repository);
}

/* What has to come before the merge, each followed by "&&". */
static char *first_steps(const char *command, const struct update *update, bool elsewhere)
{
	enum { NAMED_LIMIT = 20 };
	struct buf steps = { 0 };
	AUTO_FREE char *branch = escape_shell(ref_short_name(update->ref));
	if (elsewhere)
		buf_printf(&steps, "%s switch %s && ", command, branch);
	if (!update->in_the_way.len)
		return buf_take(&steps);
	buf_printf(&steps, "%s stash push --include-untracked --", command);
	for (size_t i = 0; update->in_the_way.len <= NAMED_LIMIT && i < update->in_the_way.len; i++) {
		AUTO_FREE char *from_top = xasprintf(":/:%s", update->in_the_way.items[i]);
		AUTO_FREE char *word = escape_shell(from_top);
		buf_printf(&steps, " %s", word);
	}
	buf_puts(&steps, " && ");
	return buf_take(&steps);
}

static void advise_merge(const struct context *context, const struct repository *repository,
			 const struct update *update, const char *ref)
{
	AUTO_FREE char *command = git_command(context, git_for(repository, update));
	bool elsewhere =
		update->landing && update->old && !update->in_use && !repository_worked_in(repository, update);
	AUTO_FREE char *first = first_steps(command, update, elsewhere);
	AUTO_FREE char *branch = escape_shell(ref_short_name(ref));
	if (update->rewritten && update->in_use)
		report_warning(context->report,
			       "to replace the host's history by the sandbox's: %s reset --keep %s", command,
			       branch);
	if (update->hidden)
		report_warning(
			context->report,
			"the commits touch %s, which is hidden, and git replaces even an ignored file unasked; copy yours aside before you merge",
			update->hidden);
	if (update->in_the_way.len)
		report_warning(
			context->report,
			"the host has uncommitted changes in files of those commits, which a stash has to keep");
	report_warning(context->report, "to take the commits in: %s%s merge %s%s", first, command,
		       update->unrelated ? "--allow-unrelated-histories " : "", branch);
}

void outcome_landing(const struct context *context, const struct repository *repository,
		     const struct update *update)
{
	if (!update->landing)
		return;
	const char *why = update->objection;
	report_warning(context->report, "the commits of %s %s on %s%s%s", ref_short_name(update->ref),
		       context->policy->dry_run ? "would land" : "are", ref_short_name(update->landing),
		       why ? ": " : "", why ? why : "");
	if (!context->policy->dry_run)
		advise_merge(context, repository, update, update->landing);
}

bool outcome_problem(const struct context *context, const struct repository *repository)
{
	if (repository->problem && !repository->excluded)
		report_warning(
			context->report,
			"the sandbox's side of %s stays pending, since it cannot be read: %s; repair it in a run, or "
			"discard it with --sync-in",
			repository->git.dir, repository->problem);
	return repository->problem && !repository->excluded;
}

static bool outcome_of_checkout(const struct context *context, const struct repository *repository,
				const struct checkout *checkout)
{
	struct report *report = context->report;
	const struct update *work = repository_update(repository, &checkout->ours);
	if (checkout->unfinished)
		report_warning(
			report,
			"%s is unfinished in the sandbox, so git's state in %s stays pending; finish or abort it in "
			"a run%s",
			checkout->unfinished, checkout->git.top,
			context->policy->force ? "" : ", or take the files alone with --force");
	if (checkout->objection && !(work && work->landing))
		report_warning(report, "the checkout in %s stays as it is: %s", checkout->git.top,
			       checkout->objection);
	if (checkout->objection && work && work->carried && !context->policy->dry_run)
		advise_merge(context, repository, work, work->ref);
	if (checkout->left_staged)
		report_note(report, "%zu staged change%s in %s stay%s pending", checkout->left_staged,
			    plural(checkout->left_staged), checkout->git.top,
			    checkout->left_staged == 1 ? "s" : "");
	return checkout->unfinished || checkout->objection;
}

bool outcome_of_sync(const struct context *context, const struct repository *repository)
{
	bool held_back = outcome_problem(context, repository);
	if (repository->excluded && repository->updates.len)
		report_note(context->report,
			    "the new commits, refs and stashes in %s stay pending with what was left out",
			    repository->git.dir);
	if (repository->excluded)
		return false;
	vec_each(checkout, &repository->checkouts)
		held_back |= outcome_of_checkout(context, repository, checkout);
	vec_each(update, &repository->updates) {
		outcome_landing(context, repository, update);
		held_back |= update->landing || update->refusal || update->held;
		if (update->held)
			report_warning(context->report, "%s stays pending until --sync-risky: %s",
				       ref_short_name(update->ref), update->held);
		if (update->refusal)
			report_warning(context->report, "%s is left as the host has it: %s",
				       ref_short_name(update->ref), update->refusal);
	}
	return held_back;
}
