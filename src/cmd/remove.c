#include "cmd/remove.h"

#include "base/escape.h"
#include "base/path.h"
#include "base/sys/fd.h"
#include "base/text.h"
#include "cmd/project/sandbox_status.h"
#include "cmd/project/targets.h"
#include "cmd/run/mode.h"
#include "cmd/ui/ignored.h"
#include "run/agent/memory.h"
#include "run/agent/state_kinds.h"
#include "run/agent/transcripts.h"
#include "state/kept.h"
#include "state/lock.h"
#include "state/served_mark.h"
#include "state/snapshots.h"
#include "sync/ignored/rebuildable.h"
#include "sync/kept/mounted_worktrees.h"
#include "sync/kept/worktree_records.h"

/* Only the first reason to keep a sandbox is given, and there may be others. */
#define ADD_FORCE "add --force to delete all that it holds"

bool remove_spares_sessions(const struct context *context, const char *session, const char *label)
{
	AUTO(stored_state) stored = { 0 };
	if (transcripts_are_left(session)) {
		report_warning(
			context->report,
			"kept %s, which has transcripts that the host lacks; run that agent there once more, or " ADD_FORCE,
			label);
		return true;
	}
	stored_state_scan(&stored, context->user, session);
	if (!stored.sessions_of && context->as_if_removed)
		stored.sessions_of = memory_only_in(context->user, session, context->as_if_removed);
	if (stored.sessions_of)
		report_warning(
			context->report,
			"kept %s, which has sessions or memory of %s that the host lacks; add --force to delete them",
			label, stored.sessions_of);
	return stored.sessions_of;
}

static bool is_work(const struct change *ignored)
{
	return ignored->ours.mode && !ignored->rebuildable;
}

static bool holds_ignored_work(const struct context *context, const struct project *project)
{
	AUTO_FREE char *names = ignored_summary(&project->files.changes, is_work);
	if (names)
		report_warning(
			context->report,
			"kept %s, which has git-ignored files (%s); apply them with --sync-out PATH, or " ADD_FORCE,
			project->files.sandbox.label, names);
	return names;
}

static bool holds_kept_work(const struct context *context, const struct project *project)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO(strv) entries = { 0 };
	mounted_worktrees_list(project, &entries);
	if (kept_list(sandbox->dir, &entries) == 0 && !entries.len)
		return false;
	AUTO_FREE char *first = path_abbreviate(entries.len ? entries.items[0] : KEPT, context->user->real_home);
	report_warning(
		context->report,
		"kept %s, which has work beside the project (%s%s); copy it out with --sync-out PATH, or " ADD_FORCE,
		sandbox->label, first, entries.len > 1 ? " and more" : "");
	return true;
}

static bool holds_overlay_work(const struct context *context, const struct project *project)
{
	AUTO(strv) tops = { 0 };
	mounted_worktrees_find_edited(project, &tops);
	mounted_worktrees_find_clones(project, &tops);
	if (!tops.len)
		return false;
	AUTO_FREE char *first = path_abbreviate(tops.items[0], context->user->real_home);
	report_warning(
		context->report,
		"kept %s, which has work in an overlay mount (%s%s); copy it beside the project in a run, or " ADD_FORCE,
		project->files.sandbox.label, first, tops.len > 1 ? " and more" : "");
	return true;
}

int remove_unless_pending(struct context *context, struct project *project, bool spares_snapshots,
			  struct error *err)
{
	const struct policy *policy = context->policy;
	struct sandbox *sandbox = &project->files.sandbox;
	if (sandbox_lock(sandbox, err) < 0)
		return -1;
	long pending = policy->force ? 0 : sandbox_status_pending(context, project);
	if (pending > 0)
		report_warning(context->report, "kept %s, which has %ld pending change%s; sync them, or " ADD_FORCE,
			       sandbox->label, pending, plural((size_t)pending));
	else if (pending)
		report_warning(context->report,
			       "kept %s, whose changes cannot be reviewed; look in %s/upper, or " ADD_FORCE,
			       sandbox->label, sandbox->path);
	if (pending)
		return 0;
	AUTO_FD int lock = policy->dry_run ? -1 : snapshots_open(sandbox->dir);
	(void)lock; /* No snapshot arrives while it is held. */
	AUTO(strv) snapshots = { 0 };
	snapshots_list(sandbox->dir, &snapshots);
	if ((!policy->force || spares_snapshots) && snapshots.len) {
		report_warning(context->report,
			       "kept %s, which has %zu snapshot%s; use --remove-snapshot, or " ADD_FORCE,
			       sandbox->label, snapshots.len, plural(snapshots.len));
		return 0;
	}
	if (!policy->force && rebuildable_check(&project->files, err) < 0)
		return -1;
	if (!policy->force && (holds_ignored_work(context, project) || holds_kept_work(context, project) ||
			       holds_overlay_work(context, project) ||
			       remove_spares_sessions(context, sandbox->path, sandbox->label)))
		return 0;
	if (!policy->dry_run && sandbox_remove(sandbox, &context->state, err) < 0)
		return -1;
	if (!policy->dry_run)
		memory_remove_unused(context->user);
	worktree_records_unlock(project);
	return 1;
}

static int remove_box(const struct context *context, const struct box *box, struct error *err)
{
	AUTO(strv) labels = { 0 };
	snapshots_list(box->dir, &labels);
	if (!labels.len || context->policy->force)
		return !context->policy->dry_run && box_remove(box, err) < 0 ? -1 : 1;
	report_warning(context->report, "kept %s, which has %zu snapshot%s; use --remove-snapshot, or add --force",
		       box->label, labels.len, plural(labels.len));
	return 0;
}

int cmd_remove(struct context *context, struct error *err)
{
	AUTO(targets) targets = TARGETS_INIT;
	if (targets_find(&targets, context, true, err) < 0)
		return -1;

	int code = 0;
	vec_each(target, &targets) {
		int removed = target->box ? remove_box(context, target->box, err)
					  : remove_unless_pending(context, target->project, false, err);
		if (removed < 0)
			return -1;
		if (removed)
			report_note(context->report, "%s %s%s",
				    context->policy->dry_run ? "would remove" : "removed",
				    target->box ? "" : "the sandbox of ", target_label(*target));
		else
			code = EXIT_NOT_ALL_DONE;
		targets_add_result(&targets, *target, "removed", removed, NULL);
	}
	targets_print_results(&targets, context);
	return code;
}

int remove_served(struct context *context, struct project *project, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO_FREE char *no_project = mode_none_project(context->user);
	const struct policy *asked = context->policy;
	struct report *report = context->report;
	struct policy policy = *asked;
	/* A snapshot is the user's, and so is a sandbox in which the user has started a run. */
	policy.force = (policy.force || streq(sandbox->project, no_project)) &&
		       served_mark_on(sandbox) != SERVED_MARK_NONE;
	context->policy = &policy;
	context->report = &(struct report){ VERBOSITY_SILENT };
	int removed = remove_unless_pending(context, project, true, err);
	context->policy = asked;
	context->report = report;
	if (removed)
		return removed;

	if (!policy.dry_run)
		served_mark_remove(sandbox);
	AUTO_FREE char *word = escape_shell(sandbox->project);
	report_warning(report,
		       "kept a served sandbox that holds work; review with: agentwrap --check-diff --name %s %s",
		       sandbox->name, word);
	return 0;
}

int cmd_remove_served(struct context *context, struct error *err)
{
	AUTO(projects) one = { 0 };
	struct sandbox_list_entry entry = { context->policy->projects.items[0], context->policy->name };
	if (state_open(&context->state, context->user, false, err) < 0 ||
	    sandbox_status_find(context, &entry, &one, err) == SANDBOX_UNREADABLE)
		return -1;
	int removed = one.items->files.sandbox.dir < 0 ? 1 : remove_served(context, one.items, err);
	return removed < 0 ? -1 : !removed;
}

/* What cannot be done now is left to --prune, which says why. */
int cmd_remove_abandoned(struct context *context, struct error *err)
{
	AUTO(sandbox_list) sandboxes = { 0 };
	if (state_open(&context->state, context->user, false, err) < 0)
		return -1;
	sandbox_list_load(&sandboxes, &context->state, NULL);
	vec_each(entry, &sandboxes) {
		AUTO(projects) one = { 0 };
		AUTO(error) failure = { 0 };
		enum sandbox_status status = sandbox_status_find(context, entry, &one, &failure);
		if (status != SANDBOX_UNREADABLE && status != SANDBOX_RUNNING &&
		    served_mark_on(&one.items->files.sandbox) == SERVED_MARK_ABANDONED)
			remove_served(context, one.items, &failure);
	}
	return 0;
}
