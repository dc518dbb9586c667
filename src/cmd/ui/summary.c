#include "cmd/ui/summary.h"

#include <sys/statvfs.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "base/words.h"
#include "cmd/ui/advice.h"
#include "cmd/ui/review.h"
#include "state/history.h"
#include "state/kept.h"
#include "sync/files/sync.h"
#include "sync/git/import_branch.h"
#include "sync/git/unlisted.h"
#include "sync/kept/mounted_worktrees.h"

void summary_prepare_list(const struct context *context, const struct projects *projects)
{
	if (context->policy->json || context->report->verbosity <= VERBOSITY_QUIET)
		return;
	vec_each(project, projects)
		vec_each(repository, &project->repositories)
			if (repository_is_shown(repository))
				unlisted_find(project, repository);
}

void summary_list(const struct context *context, const struct projects *projects, const char *key)
{
	if (context->policy->json)
		render_review_json(&context->view, projects, key);
	else if (context->report->verbosity > VERBOSITY_QUIET || context->policy->dry_run)
		render_review(&context->view, projects, LIST_CHOSEN);
	fflush(context->view.out);
}

char *summary_amount(struct review_counts counts)
{
	size_t changes = counts.changes;
	size_t commits = counts.commits;
	if (changes && commits)
		return xasprintf("%zu change%s and %zu commit%s", changes, plural(changes), commits,
				 plural(commits));
	if (changes || commits)
		return xasprintf("%zu %s%s", changes + commits, changes ? "change" : "commit",
				 plural(changes + commits));
	return counts.git ? xstrdup("changes to git's refs or index") : NULL;
}

struct review_counts summary_counts(const struct project *project, bool with_imported)
{
	struct review_counts counts = { 0 };
	project_each_layer(layer, project)
		vec_each(change, &layer->changes)
			counts.changes += change->chosen && change_is_shown(change);
	vec_each(repository, &project->repositories) {
		counts.git |= repository->discarded && repository_is_pending(repository);
		AUTO(strv) ids = { 0 };
		vec_each(update, &repository->updates) {
			counts.git |= update->applied;
			if (update->applied || repository->discarded || (with_imported && update->import_branch))
				ref_update_list_commits(update, &ids);
		}
		strv_sort_unique(&ids);
		counts.commits += ids.len;
		vec_each(checkout, &repository->checkouts)
			counts.git |= checkout->applied
					      ? checkout->moves || checkout->staged.len > checkout->left_staged
					      : checkout->unstaged && repository_is_pending(repository);
	}
	return counts;
}

char *summary_command(const struct sandbox *sandbox, const char *const *options)
{
	AUTO(strv) words = { 0 };
	strv_add(&words, "agentwrap");
	strv_add_all(&words, options);
	if (!streq(sandbox->name, DEFAULT_NAME))
		strv_add_all(&words, ARGV("--name", sandbox->name));
	strv_add(&words, sandbox->project);
	return words_quote(&words);
}

void summary_record(const struct project *project, const char *kind, const char *amount)
{
	if (amount && !project->policy->dry_run)
		history_add(&project->files.sandbox, kind, amount, NULL);
}

void summary_undo_space(const struct context *context, const struct project *project)
{
	enum { MIB = 1 << 20, FREE_SPACE_FRACTION = 16 };
	const struct sandbox *sandbox = &project->files.sandbox;
	struct statvfs disk;
	int64_t size = sync_undo_size(&project->files.changes, false);
	if (context->policy->dry_run || size < MIB || !sync_can_undo(sandbox) ||
	    fstatvfs(sandbox->dir, &disk) < 0 ||
	    (uint64_t)size < disk.f_bavail * disk.f_frsize / FREE_SPACE_FRACTION)
		return;
	AUTO_FREE char *undo = summary_command(sandbox, ARGV("--undo"));
	report_warning(
		context->report,
		"undo holds %.1f MiB until the next sync, and its disk has %.1f MiB free; to get the room back "
		"now, delete the large files in a run after: %s",
		(double)size / MIB, (double)disk.f_bavail * (double)disk.f_frsize / MIB, undo);
}

void summary_hidden(const struct context *context, const struct projects *projects)
{
	vec_each(project, projects) {
		const struct strv *hidden = &project->files.changes.hidden;
		AUTO_FREE char *more = hidden->len > 1 ? xasprintf(" and %zu more", hidden->len - 1) : xstrdup("");
		if (hidden->len)
			report_note(
				context->report,
				"%s has its own %s%s, which no sync applies, since that path is hidden; a run can delete or rename it",
				project->files.sandbox.label, hidden->items[0], more);
	}
}

static void name_kept(const struct context *context, const struct sandbox *sandbox, const char *entry)
{
	AUTO_FREE char *label = kept_label(sandbox, entry, context->user->real_home);
	AUTO_FREE char *command = summary_command(sandbox, ARGV("--sync-out"));
	AUTO_FREE char *word = escape_shell(entry);
	AUTO_FREE char *line = xasprintf("%s %s", command, word);
	AUTO_FREE char *shown = escape_text(line);
	if (file_exists(AT_FDCWD, entry))
		report_note(context->report, "%s is kept in the sandbox, apart from the host's of that name",
			    label);
	else if (!streq(shown, line)) /* As printed, the command would name another file. */
		report_note(context->report, "%s is kept in the sandbox", label);
	else
		report_note(context->report, "%s is kept in the sandbox; copy it out with: %s", label, line);
}

bool summary_overlay_edits(const struct context *context, const struct projects *projects)
{
	AUTO(strv) tops = { 0 };
	vec_each(project, projects)
		mounted_worktrees_find_edited(project, &tops);
	vec_each(top, &tops)
		report_note(
			context->report,
			"the edits in %s are in an overlay mount, which no sync applies; copy them beside the project in a run",
			*top);
	return tops.len;
}

void summary_behind(const struct context *context, const struct project *project)
{
	AUTO_FREE char *line = position_describe(&project->position, project->files.sandbox.label);
	if (line)
		report_note(context->report, "%s", line);
}

bool summary_kept(const struct context *context, const struct projects *projects)
{
	bool any = false;
	vec_each(project, projects) {
		AUTO(strv) entries = { 0 };
		if (!project->keeps_nothing)
			kept_list(sandbox_original(&project->files.sandbox)->dir, &entries);
		vec_each(entry, &entries)
			name_kept(context, &project->files.sandbox, *entry);
		any |= entries.len > 0;
	}
	return any;
}

bool summary_has_left_out(const struct projects *projects)
{
	bool any = false;
	vec_each(project, projects) {
		project_each_layer(layer, project)
			vec_each(change, &layer->changes)
				any |= change->excluded && !change->internal && !change->ignored;
		vec_each(repository, &project->repositories)
			any |= repository->excluded && repository_is_pending(repository);
	}
	return any;
}

void summary_commits_left_out(const struct context *context, const struct projects *projects)
{
	size_t count = 0;
	vec_each(project, projects)
		vec_each(repository, &project->repositories)
			count += repository->excluded ? repository_count_commits(repository) : 0;
	if (count)
		report_note(context->report, "%zu commit%s pending too, which a review of the whole project shows",
			    count, count == 1 ? " is" : "s are");
}

bool summary_left_out(const struct context *context, const struct projects *projects)
{
	bool any = summary_has_left_out(projects);
	if (any)
		report_note(context->report, "some changes are pending, but %s",
			    projects->items->paths.len
				    ? "not in the paths that were named"
				    : "--sync-exclude, --sync-only or [sync] in the config hides them");
	return any;
}

/* "git", with the way to the repository unless the user stands in it. */
static char *git_command(const struct context *context, const struct git *git)
{
	const char *dir = git->top ? git->top : git->dir;
	AUTO(gitdir_location) here = { 0 };
	AUTO_FREE char *quoted = escape_shell(dir);
	bool inside = gitdir_location_around(&here, context->user->cwd, context->user) && streq(here.top, dir);
	return inside ? xstrdup("git") : xasprintf("git -C %s", quoted);
}

/*
 * The work tree for the merge: the one that has the branch checked out, or else the one that the sandbox worked in.
 * Returns whether it is on that branch.
 */
static bool find_work_tree(const struct repository *repository, const struct ref_update *update, struct git *git)
{
	AUTO(error) unknown = { 0 };
	AUTO_FREE char *top = NULL;
	const struct checkout *on_branch =
		update->import_branch ? repository_checked_out_in(repository, update) : NULL;
	const struct checkout *checkout = on_branch ? on_branch : repository_worked_in(repository, update);
	const struct git *shown = checkout ? &checkout->git : repository_git(repository);
	if (update->import_branch && update->in_use && !on_branch)
		git_ask(shown, ARGV("for-each-ref", "--format=%(worktreepath)", update->ref), &top, &unknown);
	AUTO(gitdir_location) other = { 0 };
	bool is_other = top && *top && gitdir_location_at(&other, top);
	*git = git_at(is_other ? other.own : shown->dir, top && *top ? top : shown->top);
	return on_branch || (top && *top);
}

/*
 * Says what the user has to settle before any merge, if there is something. Git refuses to merge over a staged
 * change, and --autostash would lose a version that only the index has.
 */
static bool report_unsettled(const struct context *context, const struct git *git, const char *next)
{
	AUTO(error) unknown = { 0 };
	AUTO_FREE char *unmerged = NULL;
	AUTO_FREE char *staged = NULL;
	const char *operation = gitdir_location_operation(git->dir);
	git_ask(git, ARGV("ls-files", "--unmerged"), &unmerged, &unknown);
	error_free(&unknown);
	git_ask(git, ARGV("diff", "--cached", "--name-only", "--ita-visible-in-index", "--ignore-submodules=none"),
		&staged, &unknown);
	if (operation || unmerged)
		report_warning(context->report,
			       "the host is in the middle of %s in %s; finish or abort that, and then %s",
			       operation ? operation : "resolving a conflict", git->top, next);
	else if (staged)
		report_warning(
			context->report,
			"the host has staged changes in %s, such as to %s; commit or unstage them, and then %s",
			git->top, staged, next);
	return operation || unmerged || staged;
}

static void add_step(struct buf *steps, const char *command, const char *action, const struct buf *paths)
{
	if (paths->len)
		buf_printf(steps, "%s %s --%s && ", command, action, paths->data);
}

/*
 * Adds the steps that get the host's uncommitted files out of the merge's way, and returns whether the merge needs
 * --autostash. That puts the edits back afterwards, even if it stops at a conflict, but sees only tracked files.
 * A superseded file is not put back, since its edits would conflict with what the sandbox made of them.
 */
static bool set_aside(const struct context *context, const char *command, const struct ref_update *update,
		      struct buf *steps)
{
	AUTO(buf) superseded = { 0 };
	AUTO(buf) untracked = { 0 };
	bool puts_back = false;
	vec_each(file, &update->uncommitted) {
		AUTO_FREE char *from_top = xasprintf(":/:%s", file->path);
		AUTO_FREE char *word = escape_shell(from_top);
		if (file->superseded || file->untracked)
			buf_printf(file->superseded ? &superseded : &untracked, " %s", word);
		puts_back |= !file->superseded;
	}
	if (superseded.len)
		report_warning(
			context->report,
			"the sandbox's versions replace the uncommitted edits that it saw; the stash below keeps yours, and is the only copy of any that the sandbox took out");
	add_step(steps, command, "stash push --all", &superseded);
	add_step(steps, command, "add --force", &untracked);
	return puts_back;
}

static bool is_set_aside(const struct ref_update *update, const char *path)
{
	vec_each(file, &update->uncommitted)
		if (streq(file->path, path))
			return true;
	return false;
}

/* How the printed command gets to the commits. */
struct route {
	const char *tip;
	const char *checks_out;  /* the ref that a switch or a reset would go to; or NULL */
	const char *merges_into; /* NULL for HEAD */
	bool only_switches;
	bool sets_aside;
};

static int find_in_the_way(const struct git *git, const struct ref_update *update, const struct route *route,
			   struct strv *paths, struct error *err)
{
	AUTO_FREE char *head = NULL;
	AUTO_FREE char *fork = NULL;
	AUTO(strv) merged_over = { 0 };
	if (git_resolve(git, "HEAD", &head, err) < 0)
		return -1;
	const char *target = route->merges_into ? route->merges_into : head;
	if ((target && git_ask(git, ARGV("merge-base", target, route->tip), &fork, err) < 0) ||
	    import_find_overwritten(git, route->only_switches ? head : fork, route->tip, target, &merged_over,
				    err) < 0)
		return -1;
	vec_each(path, &merged_over)
		if (!route->sets_aside || !is_set_aside(update, *path))
			strv_add(paths, *path);
	return route->checks_out ? import_find_overwritten(git, head, route->checks_out, NULL, paths, err) : 0;
}

/* Git overwrites an ignored file unasked, and a true merge does so even with --no-overwrite-ignore. */
static bool report_in_the_way(const struct context *context, const struct git *git, const struct ref_update *update,
			      const struct route *route, const char *next)
{
	enum { NAMED_LIMIT = 10 };
	AUTO(strv) paths = { 0 };
	AUTO(error) err = { 0 };
	if (find_in_the_way(git, update, route, &paths, &err) < 0) {
		report_warning(context->report, "cannot tell what a merge would overwrite in %s: %s", git->top,
			       err.text);
		return true;
	}
	bool has_more = paths.len > NAMED_LIMIT;
	while (paths.len > NAMED_LIMIT)
		strv_remove(&paths, paths.len - 1);
	AUTO_FREE char *names = words_quote(&paths);
	if (paths.len)
		report_warning(
			context->report,
			"taking the commits in would overwrite files in %s that git does not have; move these aside, and then %s: %s%s",
			git->top, next, names, has_more ? " and more" : "");
	return paths.len;
}

static void advise_merge(const struct context *context, const struct repository *repository,
			 const struct ref_update *update, const char *ref)
{
	AUTO(git) git = { 0 };
	bool on_branch = find_work_tree(repository, update, &git);
	const struct checkout *worked_in = repository_worked_in(repository, update);
	bool elsewhere = update->import_branch && update->old && !on_branch;
	bool is_same_tree = worked_in && same_text(worked_in->git.top, git.top);
	bool resets = update->rewritten && on_branch;
	struct route route = { .tip = streq(ref, "HEAD") ? update->new : ref,
			       .checks_out = elsewhere ? update->old
					     : resets  ? ref
						       : NULL,
			       .merges_into = elsewhere ? update->old : NULL,
			       .only_switches = checkout_needs_switch(worked_in, update),
			       .sets_aside = is_same_tree };
	/* A branch that the sandbox has left is no longer pending, so no later sync would print the command. */
	AUTO_FREE char *next =
		worked_in ? xstrdup("try again")
			  : xasprintf("merge %s into %s", refs_short_name(ref), refs_short_name(update->ref));
	if (git.top &&
	    (report_unsettled(context, &git, next) || report_in_the_way(context, &git, update, &route, next)))
		return;
	AUTO_FREE char *command = git_command(context, &git);
	AUTO_FREE char *target = escape_shell(refs_short_name(update->ref));
	AUTO_FREE char *branch = escape_shell(refs_short_name(ref));
	if (resets)
		report_warning(context->report,
			       "to replace the host's history by the sandbox's: %s reset --keep %s", command,
			       branch);

	AUTO(buf) steps = { 0 };
	const char *unrelated = update->unrelated ? "--allow-unrelated-histories " : "";
	if (elsewhere)
		buf_printf(&steps, "%s switch %s && ", command, target);
	bool puts_back = route.sets_aside && set_aside(context, command, update, &steps);
	if (!route.only_switches)
		buf_printf(&steps, "%s merge %s%s%s", command, puts_back ? "--autostash " : "", unrelated, branch);
	else if (puts_back)
		buf_printf(&steps, "%s stash push && %s switch %s && %s stash pop", command, command, branch,
			   command);
	else
		buf_printf(&steps, "%s switch %s", command, branch);
	report_warning(context->report, "to take the commits in: %s", steps.data);
	if (update->was_passed_over && !elsewhere)
		report_warning(
			context->report,
			"or, if you have already rebased or cherry-picked all that you want of them: %s merge -s ours %s%s",
			command, unrelated, branch);
}

static void advise_force(const struct context *context, const struct project *project,
			 const struct ref_update *update)
{
	if (context->policy->action == ACTION_IMPORT || context->policy->force || update->diverged ||
	    update->rewritten || update->touches_held)
		return;
	vec_each(file, &update->uncommitted) {
		if (!file->conflicts)
			continue;
		AUTO_FREE char *force = summary_command(&project->files.sandbox, ARGV("--sync-out", "--force"));
		report_warning(
			context->report,
			"a merge leaves the conflict with your edit in %s for you to resolve; to take the sandbox's side of every conflict instead: %s",
			file->path, force);
		return;
	}
}

void summary_import_branch(const struct context *context, const struct project *project,
			   const struct repository *repository, const struct ref_update *update)
{
	if (!update->import_branch)
		return;
	const char *why = update->blocked;
	report_warning(context->report, "the commits of %s %s on %s%s%s", refs_short_name(update->ref),
		       context->policy->dry_run ? "would land" : "are", refs_short_name(update->import_branch),
		       why ? ": " : "", why ? why : "");
	if (context->policy->dry_run)
		return;
	if (update->touches_held) {
		AUTO_FREE char *read = summary_command(&project->files.sandbox, ARGV("--check-diff", "--commits"));
		report_warning(context->report, "a merge applies what is held in them, so read them first: %s",
			       read);
	}
	advise_merge(context, repository, update, update->import_branch);
	advise_force(context, project, update);
}

bool summary_problem(const struct context *context, const struct project *project,
		     const struct repository *repository)
{
	if (!repository->problem || repository->excluded)
		return false;
	AUTO_FREE char *discard = advice_discard_repository(project, repository);
	report_warning(context->report, "the sandbox's side of %s stays pending, since it cannot be read: %s",
		       repository->git.dir, repository->problem);
	report_warning(context->report, "repair it in a run, or give up its commits, refs and index: %s", discard);
	return true;
}

static bool report_checkout(const struct context *context, const struct repository *repository,
			    const struct checkout *checkout)
{
	struct report *report = context->report;
	const struct ref_update *work = repository_head_update(repository, &checkout->ours);
	if (checkout->unfinished)
		report_warning(
			report,
			"%s is unfinished in the sandbox, so git's state in %s stays pending; finish or abort it in "
			"a run%s",
			checkout->unfinished, checkout->git.top,
			context->policy->force
				? ""
				: ", or add --force to take the files alone, and the sandbox's side of any conflict");
	if (checkout->blocked && !(work && (work->import_branch || work->held)))
		report_warning(report, "the checkout in %s stays as it is: %s", checkout->git.top,
			       checkout->blocked);
	if (checkout->blocked && work && work->applied && !context->policy->dry_run)
		advise_merge(context, repository, work, work->ref);
	if (checkout->left_staged)
		report_note(report, "%zu staged change%s in %s stay%s pending%s", checkout->left_staged,
			    plural(checkout->left_staged), checkout->git.top, checkout->left_staged == 1 ? "s" : "",
			    checkout->has_held_entry ? ", held as the file would be" : "");
	return checkout->unfinished || checkout->blocked || checkout->has_held_entry;
}

bool summary_of_sync(const struct context *context, const struct project *project,
		     const struct repository *repository)
{
	bool held_back = summary_problem(context, project, repository);
	if (repository->excluded && repository->updates.len)
		report_note(context->report,
			    "the new commits, refs and stashes in %s stay pending with what was left out",
			    repository->git.dir);
	if (repository->excluded || repository->held_unseen)
		return repository->held_unseen;
	vec_each(checkout, &repository->checkouts)
		held_back |= report_checkout(context, repository, checkout);
	vec_each(update, &repository->updates) {
		summary_import_branch(context, project, repository, update);
		held_back |= update->import_branch || update->refused || update->held;
		if (update->held)
			report_warning(context->report, "%s stays pending%s: %s", refs_short_name(update->ref),
				       ref_update_is_branch(update) ? "" : " until --sync-risky", update->held);
		if (update->refused)
			report_warning(context->report, "%s is left as the host has it: %s",
				       refs_short_name(update->ref), update->refused);
	}
	return held_back;
}
