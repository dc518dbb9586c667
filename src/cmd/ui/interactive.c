#include "cmd/ui/interactive.h"

#include <unistd.h>

#include "cmd/ui/commits.h"
#include "cmd/ui/diff.h"
#include "cmd/ui/hunks.h"
#include "sync/git/sync.h"

struct dialog {
	struct context *context;
	struct pending *pending;
	struct changes *changes;
	struct view view;
	bool applying;
	bool *follows; /* for each change, whether it is a rename's old name, which goes with the new one */
};

static void dialog_free(struct dialog *dialog)
{
	free(dialog->follows);
}

static bool is_candidate(const struct change *change)
{
	return change->chosen && change_is_shown(change);
}

static bool *follows(const struct dialog *dialog, const struct change *change)
{
	return &dialog->follows[change - dialog->changes->items];
}

static struct change *rename_source(const struct dialog *dialog, const struct change *change)
{
	return change->moved_from ? changes_find(dialog->changes, change->moved_from) : NULL;
}

static void decline(struct change *change)
{
	change->excluded |= is_candidate(change);
	change->chosen = false;
}

static void decline_range(const struct dialog *dialog, struct change *change, const struct change *end)
{
	for (; change < end; change++) {
		if (*follows(dialog, change))
			continue;
		struct change *source = is_candidate(change) ? rename_source(dialog, change) : NULL;
		if (source)
			decline(source);
		decline(change);
	}
}

static bool holds(const struct dialog *dialog, const struct change *change, bool chosen)
{
	const struct change *end = changes_skip_below(dialog->changes, change);
	for (const struct change *below = change + 1; below < end; below++)
		if (below->chosen == chosen)
			return true;
	return false;
}

static bool is_directory_change(const struct change *change)
{
	return change_makes_directory(change) || change_removes_directory(change);
}

static bool can_open(const struct dialog *dialog, const struct change *change)
{
	/* A file that stands in a directory's place hides all of that directory, or none. */
	bool indivisible = !dialog->applying && change_removes_directory(change) && change->ours.mode;
	return is_directory_change(change) && !indivisible && holds(dialog, change, true);
}

/* What the line of a directory passes over and the user should know before saying yes. */
static void list_risks(const struct dialog *dialog, const struct change *change)
{
	const struct change *end = changes_skip_below(dialog->changes, change);
	for (const struct change *below = change + 1; below < end; below++)
		if (is_candidate(below) &&
		    (below->held || below->leads_out || (below->conflict && !change->conflict)))
			list_change(&dialog->view, dialog->changes, below, "", false);
}

static int ask_whole(const struct dialog *dialog, const struct change *change, bool in_directory, struct error *err)
{
	bool directory = is_directory_change(change);
	bool only_mode = S_ISDIR(change->host.mode) && S_ISDIR(change->ours.mode);
	struct question question = { .view = &dialog->view,
				     .report = dialog->context->report,
				     .verb = dialog->applying ? "Apply" : "Discard",
				     .object = directory ? "this, with all that is in it" : "this change",
				     .rest = in_directory ? "of this directory" : NULL,
				     .can_open = can_open(dialog, change) };
	if (directory)
		list_risks(dialog, change);
	for (bool show = !directory && (!change->moved_from || change->held);; show = true) {
		if (show && !only_mode && diff_print_change(&dialog->view, dialog->pending, change, err) < 0)
			return -1;
		enum answer answer = question_ask(&question);
		if (answer != ANSWER_SHOW)
			return (int)answer;
	}
}

/* Returns an enum answer. */
static int ask(const struct dialog *dialog, struct change *change, bool in_directory, struct error *err)
{
	bool quit = false;
	view_end_line(&dialog->view);
	list_change(&dialog->view, dialog->changes, change, "", is_directory_change(change));
	int parts = dialog->applying ? hunks_choose(&dialog->view, dialog->pending, change, &quit, err)
				     : PARTS_NOT_OFFERED;
	dialog->context->has_quit |= quit;
	if (parts == PARTS_NOT_OFFERED)
		return ask_whole(dialog, change, in_directory, err);
	return parts < 0 ? -1 : parts == PARTS_TAKEN ? ANSWER_YES : ANSWER_NO;
}

/* Goes through the changes from change up to end. It recurses no deeper than the scan that found them. */
static int ask_range(const struct dialog *dialog, struct change *change, const struct change *end,
		     bool in_directory, struct error *err)
{
	int answer = ANSWER_NO;
	while (change < end) {
		/* Nobody is asked about git's own state, so it stays. */
		change->chosen &= !change->internal;
		if (!is_candidate(change) || *follows(dialog, change)) {
			change++;
			continue;
		}
		if (dialog->context->has_quit)
			answer = ANSWER_QUIT;
		else if (!in_directory || !answer_stands((enum answer)answer))
			answer = ask(dialog, change, in_directory, err);
		if (answer < 0)
			return -1;
		dialog->context->has_quit |= answer == ANSWER_QUIT;

		struct change *next =
			is_directory_change(change) ? changes_skip_below(dialog->changes, change) : change + 1;
		if (answer == ANSWER_OPEN && ask_range(dialog, change + 1, next, true, err) < 0)
			return -1;
		if (answer == ANSWER_OPEN && !holds(dialog, change, true))
			decline(change);
		else if (answer != ANSWER_OPEN && !answer_accepts((enum answer)answer))
			decline_range(dialog, change, next);
		change = next;
	}
	return 0;
}

static void pair_renames(const struct dialog *dialog)
{
	vec_each(change, dialog->changes) {
		const struct change *source = is_candidate(change) ? rename_source(dialog, change) : NULL;
		if (source && is_candidate(source))
			*follows(dialog, source) = true;
	}
}

int interact(struct context *context, struct pending *pending, bool applying, struct error *err)
{
	struct changes *changes = &pending->changes;
	AUTO(dialog) dialog = { context, pending, changes, context->view, applying, NULL };
	if (!changes->len)
		return 0;
	if (context->policy->json) {
		dialog.view.out = stderr;
		dialog.view.color &= isatty(STDERR_FILENO);
	}
	dialog.follows = xcalloc(changes->len, sizeof(bool));
	pair_renames(&dialog);

	bool any = false;
	vec_each(change, changes)
		any |= is_candidate(change);
	if (any && !context->has_quit) {
		view_printf(&dialog.view, STYLE_BOLD, "%s:", pending->sandbox.label);
		view_end_line(&dialog.view);
	}
	if (ask_range(&dialog, changes->items, changes->items + changes->len, false, err) < 0)
		return -1;

	/* A directory's deletion is applied, or discarded, only with all the deletions in it. */
	vec_each_reverse(change, changes)
		if (S_ISDIR(change->host.mode) && !change->ours.mode && holds(&dialog, change, false))
			decline(change);
	if (any)
		view_end_line(&dialog.view);
	return 0;
}

void interact_on_git(struct context *context, struct project *project, bool applying)
{
	struct view view = context->policy->json ? (struct view){ stderr, false } : context->view;
	vec_each(repository, &project->repositories) {
		repository->excluded |=
			context->has_quit || (applying && git_sync_is_excluded(project, repository));
		if (!repository_is_shown(repository))
			continue;
		list_repository(&view, project, repository, LIST_ALL, false);
		AUTO_FREE char *text = xasprintf("%s the sandbox's commits, refs and staged changes in %s [y,n]?",
						 applying ? "Apply" : "Discard", repository->git.dir);
		repository->excluded = question_pick(&view, text, ARGV("yes", "no")) != 0;
	}
}
