#include "cmd/run/after.h"

#include <termios.h>
#include <unistd.h>

#include "base/escape.h"
#include "cmd/project/stale_review.h"
#include "cmd/run/mode.h"
#include "cmd/ui/ignored.h"
#include "cmd/ui/prompt.h"
#include "cmd/ui/review.h"
#include "cmd/ui/summary.h"
#include "sync/hide.h"

static int count_pending(struct projects *projects, struct review_counts *counts, struct error *err)
{
	vec_each(project, projects) {
		if (!project->reviewed && review_project(project, err) < 0)
			return -1;
		review_count(counts, project);
	}
	return 0;
}

static void summarise(const struct context *context, const struct projects *projects, struct review_counts counts,
		      bool keeps)
{
	AUTO(buf) labels = { 0 };
	AUTO(buf) words = { 0 };
	AUTO_FREE char *ignored = NULL;
	if (context->policy->name)
		buf_printf(&words, " --name %s", context->policy->name);
	vec_each(project, projects) {
		AUTO_FREE char *word = escape_shell(project->files.sandbox.project);
		buf_printf(&labels, "%s%s", labels.len ? ", " : "", project->files.sandbox.label);
		buf_printf(&words, " %s", word);
		if (!ignored)
			ignored = ignored_summary(&project->files.changes, change_is_shown_as_ignored);
	}
	summary_hidden(context, projects);
	AUTO_FREE char *amount = summary_amount(counts);
	if (amount)
		report_note(context->report, "%s pending; review with: agentwrap --check-diff%s", amount,
			    words.data);
	else if (!summary_left_out(context, projects) && !keeps)
		report_note(context->report, "no changes in %s%s%s", labels.data,
			    ignored ? "; what git ignores stays in the sandbox: " : "", ignored ? ignored : "");
}

enum decision { DECISION_APPLY, DECISION_DISCARD, DECISION_PATCH, DECISION_KEEP };

/* Only a person at a terminal is asked: what is left in a pipe was meant for the command. */
static int ask(struct context *context, struct projects *projects, struct error *err)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO)) {
		report_note(context->report, "there is no terminal to ask on, so the changes are kept");
		return DECISION_KEEP;
	}
	if (review_projects(projects, err) < 0)
		return -1;
	stale_review_remember(context, projects);
	render_review(&context->view, projects, LIST_ALL);
	/* The host may change while the user thinks. */
	vec_each(project, projects)
		project->reviewed = false;
	/* What was typed for the command is no answer, nor is what the command made the terminal send. */
	tcflush(STDIN_FILENO, TCIFLUSH);
	for (;;) {
		int decision =
			question_pick(&context->view, "[a]pply, [d]iscard, show the [p]atch, or [k]eep for later?",
				      ARGV("apply", "discard", "patch", "keep"));
		if (decision != DECISION_PATCH)
			return decision;
		if (show_patch(context, projects, err) < 0)
			return -1;
	}
}

int after_run(struct context *context, struct projects *projects, struct error *err)
{
	enum after after = context->outcome.aborted ? AFTER_KEEP : (enum after)context->policy->after.value;
	struct review_counts counts = { 0 };
	vec_each(project, projects) {
		mode_report(context, project);
		if (context->policy->mode.value != MODE_REVIEW && hide_forget_run(project, err) < 0)
			return -1;
	}
	enum mode mode = (enum mode)context->policy->mode.value;
	bool is_quiet = context->report->verbosity <= VERBOSITY_QUIET;
	bool keeps = (mode == MODE_REVIEW || mode == MODE_WRITE) && !is_quiet && summary_kept(context, projects);
	keeps |= mode == MODE_REVIEW && !is_quiet && summary_overlay_edits(context, projects);
	if (mode != MODE_REVIEW || (after == AFTER_KEEP && context->report->verbosity == VERBOSITY_QUIET))
		return 0;
	if (count_pending(projects, &counts, err) < 0)
		return -1;

	/* Standard output is the command's alone. */
	context->view = (struct view){ stderr, context->view.color && isatty(STDERR_FILENO) };
	int decision = after == AFTER_SYNC_OUT ? DECISION_APPLY : DECISION_KEEP;
	if (!counts.changes && !counts.git)
		decision = DECISION_KEEP;
	else if (after == AFTER_ASK)
		decision = ask(context, projects, err);
	else if (after == AFTER_IMPORT || after == AFTER_IMPORT_FF) {
		projects_lock_host(projects, context->report);
		counts = (struct review_counts){ 0 };
		if (import_projects(context, projects, after == AFTER_IMPORT ? IMPORT_BRANCH : IMPORT_FF_ONLY,
				    err) < 0 ||
		    count_pending(projects, &counts, err) < 0)
			return -1;
		if (!counts.changes && !counts.git)
			return 0;
	}

	if (decision == DECISION_APPLY) {
		projects_lock_host(projects, context->report);
		return sync_out_projects(context, projects, err) < 0 ? -1 : 0;
	}
	if (decision == DECISION_DISCARD)
		return sync_in_projects(context, projects, false, err) < 0 ? -1 : 0;
	if (decision == DECISION_KEEP)
		summarise(context, projects, counts, keeps);
	return decision < 0 ? -1 : 0;
}
