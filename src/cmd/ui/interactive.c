#include "cmd/ui/interactive.h"

#include <unistd.h>

#include "cmd/ui/commits.h"
#include "cmd/ui/diff.h"
#include "cmd/ui/hunks.h"
#include "sync/git/sync.h"

struct interview {
	struct context *context;
	struct pending *pending;
	struct changes *changes;
	struct view view;
	bool applying;
	bool *follows; /* for each change, whether it is a rename's old name, which goes with the new one */
};

static void interview_free(struct interview *interview)
{
	free(interview->follows);
}

static bool is_candidate(const struct change *change)
{
	return change->chosen && change_is_shown(change);
}

static bool *follows(const struct interview *interview, const struct change *change)
{
	return &interview->follows[change - interview->changes->items];
}

static struct change *rename_source(const struct interview *interview, const struct change *change)
{
	return change->moved_from ? changes_find(interview->changes, change->moved_from) : NULL;
}

static void decline(struct change *change)
{
	change->excluded |= is_candidate(change);
	change->chosen = false;
}

static void decline_range(const struct interview *interview, struct change *change, const struct change *end)
{
	for (; change < end; change++) {
		if (*follows(interview, change))
			continue;
		struct change *source = is_candidate(change) ? rename_source(interview, change) : NULL;
		if (source)
			decline(source);
		decline(change);
	}
}

static bool holds(const struct interview *interview, const struct change *change, bool chosen)
{
	const struct change *end = changes_skip_below(interview->changes, change);
	for (const struct change *below = change + 1; below < end; below++)
		if (below->chosen == chosen)
			return true;
	return false;
}

static bool is_directory_change(const struct change *change)
{
	return change_makes_directory(change) || change_removes_directory(change);
}

static bool can_open(const struct interview *interview, const struct change *change)
{
	/* A file that stands in a directory's place hides all of that directory, or none. */
	bool indivisible = !interview->applying && change_removes_directory(change) && change->ours.mode;
	return is_directory_change(change) && !indivisible && holds(interview, change, true);
}

/* What the line of a directory passes over and the user should know before saying yes. */
static void point_out_risks(const struct interview *interview, const struct change *change)
{
	const struct change *end = changes_skip_below(interview->changes, change);
	for (const struct change *below = change + 1; below < end; below++)
		if (is_candidate(below) &&
		    (below->held || below->leads_out || (below->conflict && !change->conflict)))
			list_change(&interview->view, interview->changes, below, "", false);
}

static int ask_whole(const struct interview *interview, const struct change *change, bool in_directory,
		     struct error *err)
{
	bool directory = is_directory_change(change);
	bool only_mode = S_ISDIR(change->host.mode) && S_ISDIR(change->ours.mode);
	struct question question = { .view = &interview->view,
				     .report = interview->context->report,
				     .verb = interview->applying ? "Apply" : "Discard",
				     .object = directory ? "this, with all that is in it" : "this change",
				     .rest = in_directory ? "of this directory" : NULL,
				     .can_open = can_open(interview, change) };
	if (directory)
		point_out_risks(interview, change);
	for (bool show = !directory && (!change->moved_from || change->held);; show = true) {
		if (show && !only_mode && diff_print_change(&interview->view, interview->pending, change, err) < 0)
			return -1;
		enum answer answer = question_ask(&question);
		if (answer != ANSWER_SHOW)
			return (int)answer;
	}
}

/* Returns an enum answer. */
static int ask(const struct interview *interview, struct change *change, bool in_directory, struct error *err)
{
	bool quit = false;
	view_end_line(&interview->view);
	list_change(&interview->view, interview->changes, change, "", is_directory_change(change));
	int parts = interview->applying ? hunks_choose(&interview->view, interview->pending, change, &quit, err)
					: PARTS_NOT_OFFERED;
	interview->context->has_quit |= quit;
	if (parts == PARTS_NOT_OFFERED)
		return ask_whole(interview, change, in_directory, err);
	return parts < 0 ? -1 : parts == PARTS_TAKEN ? ANSWER_YES : ANSWER_NO;
}

/* Goes through the changes from change up to end. It recurses no deeper than the scan that found them. */
static int go_through(const struct interview *interview, struct change *change, const struct change *end,
		      bool in_directory, struct error *err)
{
	int answer = ANSWER_NO;
	while (change < end) {
		/* Nobody is asked about git's own state, so it stays. */
		change->chosen &= !change->internal;
		if (!is_candidate(change) || *follows(interview, change)) {
			change++;
			continue;
		}
		if (interview->context->has_quit)
			answer = ANSWER_QUIT;
		else if (!in_directory || !answer_stands((enum answer)answer))
			answer = ask(interview, change, in_directory, err);
		if (answer < 0)
			return -1;
		interview->context->has_quit |= answer == ANSWER_QUIT;

		struct change *next =
			is_directory_change(change) ? changes_skip_below(interview->changes, change) : change + 1;
		if (answer == ANSWER_OPEN && go_through(interview, change + 1, next, true, err) < 0)
			return -1;
		if (answer == ANSWER_OPEN && !holds(interview, change, true))
			decline(change);
		else if (answer != ANSWER_OPEN && !answer_accepts((enum answer)answer))
			decline_range(interview, change, next);
		change = next;
	}
	return 0;
}

static void pair_renames(const struct interview *interview)
{
	vec_each(change, interview->changes) {
		const struct change *source = is_candidate(change) ? rename_source(interview, change) : NULL;
		if (source && is_candidate(source))
			*follows(interview, source) = true;
	}
}

int interact(struct context *context, struct pending *pending, bool applying, struct error *err)
{
	struct changes *changes = &pending->changes;
	AUTO(interview) interview = { context, pending, changes, context->view, applying, NULL };
	if (!changes->len)
		return 0;
	if (context->policy->json) {
		interview.view.out = stderr;
		interview.view.color &= isatty(STDERR_FILENO);
	}
	interview.follows = xcalloc(changes->len, sizeof(bool));
	pair_renames(&interview);

	bool any = false;
	vec_each(change, changes)
		any |= is_candidate(change);
	if (any && !context->has_quit) {
		view_say(&interview.view, TINT_BOLD, "%s:", pending->sandbox.label);
		view_end_line(&interview.view);
	}
	if (go_through(&interview, changes->items, changes->items + changes->len, false, err) < 0)
		return -1;

	/* A directory's deletion is applied, or discarded, only with all the deletions in it. */
	vec_each_reverse(change, changes)
		if (S_ISDIR(change->host.mode) && !change->ours.mode && holds(&interview, change, false))
			decline(change);
	if (any)
		view_end_line(&interview.view);
	return 0;
}

void interact_on_git(struct context *context, struct project *project, bool applying)
{
	struct view view = context->policy->json ? (struct view){ stderr, false } : context->view;
	const char *text = applying ? "Apply this to the repository [y,n]?" : "Discard this [y,n]?";
	vec_each(repository, &project->repositories) {
		repository->excluded |=
			context->has_quit || (applying && git_sync_is_excluded(project, repository));
		if (!repository_is_shown(repository))
			continue;
		list_repository(&view, project, repository, LIST_ALL, false);
		repository->excluded = question_pick(&view, text, ARGV("yes", "no")) != 0;
	}
}
