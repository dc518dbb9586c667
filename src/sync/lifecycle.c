#include "sync/lifecycle.h"
#include "sync/kept/mounted_worktrees.h"

#include <sys/param.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/words.h"
#include "state/kept.h"
#include "state/redacted.h"
#include "state/restore_swap.h"
#include "state/running.h"
#include "sync/dirty_ignore.h"
#include "sync/git/behind.h"
#include "sync/git/cleanup.h"
#include "sync/git/import_records.h"
#include "sync/git/index_merge.h"
#include "sync/git/inspect.h"
#include "sync/hide.h"
#include "sync/kept/assign_to_project.h"
#include "sync/kept/worktree_records.h"
#include "sync/kept/worktrees.h"
#include "sync/live/live.h"
#include "sync/review.h"

bool lifecycle_needs_normalizing(const struct project *project)
{
	AUTO(import_records) imports = { 0 };
	import_records_load(&imports, &project->files.sandbox);
	project_each_layer(layer, project)
		if (pending_needs_normalizing(layer))
			return true;
	return import_records_any_waiting(&imports) || project_was_cut_short(project) || behind_is_due(project);
}

static int normalize_layers(struct project *project, struct error *err)
{
	project->reviewed = false;
	project_each_layer(layer, project)
		if (pending_normalize(layer, err) < 0)
			return -1;
	return 0;
}

static int recover_live_action(struct project *project, struct error *err)
{
	if (project->files.sandbox.original || !file_exists(project->files.sandbox.dir, LIVE))
		return 0;
	if (live_recover(project, err) < 0)
		return -1;
	live_clean_up(&project->files.sandbox);
	return 0;
}

/* Recovering from an interrupted sync writes to the project, so it needs the lock on that. */
static int recover_and_normalize(struct project *project, bool ran, struct error *err)
{
	bool needs_lock = project->host_lock < 0 && project_was_cut_short(project);
	if (needs_lock)
		projects_lock_host(&(struct projects){ project, 1 }, project->files.workspace.report);
	int result = recover_live_action(project, err);
	project->files.workspace.may_stay_behind =
		(ran && position_host_has_moved(&project->files.sandbox, &project->location)) ||
		behind_is_due(project);
	if (result == 0)
		result = normalize_layers(project, err);
	if (needs_lock)
		project_unlock_host(project);
	return result;
}

int lifecycle_keep_index_base(const struct project *project, struct error *err)
{
	if (!project_has_git_file(project, "index"))
		return 0;
	AUTO_FD int index = project->start_index < 0 ? -1 : dup_fd(project->start_index);
	return index_merge_keep_base(project, project->location.own, index, err);
}

/* Git replaces the index by a rename, so a descriptor keeps the present version. */
static void open_start_index(struct project *project)
{
	AUTO_FREE char *index = path_join(project->location.own, "index");
	replace_fd(&project->start_index, file_open_regular(AT_FDCWD, index));
}

/* start is the time at which the run that has just ended began, or NULL. */
static int clean_up_git(struct project *project, const struct timespec *start, struct error *err)
{
	AUTO(error) unreadable = { 0 };
	bool has_kept_more = project->files.workspace.may_stay_behind;
	project->files.workspace.may_stay_behind = false;
	if (lifecycle_keep_index_base(project, err) < 0)
		return -1;
	/* The review that the user sees will report this failure. */
	if (review_project(project, &unreadable) < 0)
		return 0;
	if (start)
		worktrees_warn_of_dropped(project, *start);
	int moved = behind_follow_host(project, start || project->files.sandbox.original, err);
	if (moved < 0 ||
	    ((moved || has_kept_more) &&
	     (normalize_layers(project, err) < 0 || review_project(project, err) < 0)) ||
	    git_cleanup(project, err) < 0)
		return -1;
	index_merge_drop_bases(project);
	return project->repositories.len ? normalize_layers(project, err) : 0;
}

static void report_dropped(const struct project *project, struct strv *dropped)
{
	enum { NAMED = 8 };
	bool has_more = dropped->len > NAMED;
	while (dropped->len > NAMED)
		strv_remove(dropped, dropped->len - 1);
	AUTO_FREE char *all = words_join(dropped, ", ");
	if (dropped->len)
		report_note(project->files.workspace.report,
			    "dropped at the end of the run, even if written through a link in the project: %s%s",
			    all, has_more ? " and more" : "");
}

static int tidy_kept_work(struct project *project, bool ran, struct error *err)
{
	if (ran && mounted_worktrees_move_out(project, err) < 0)
		return -1;
	if (ran)
		assign_to_project_all(project);
	/* This precedes removing the run's record, so that no kill lets the home's settings reach the next run. */
	AUTO(strv) dropped = { 0 };
	int kept = ran ? kept_tidy(project->files.sandbox.dir, &dropped) : 1;
	report_dropped(project, &dropped);
	project->keeps_nothing = !kept;
	if (kept < 0)
		return fail_errno(err, "cannot drop the home's settings from %s/" KEPT,
				  project->files.sandbox.path);
	if (ran && (kept || project->policy->mode.value == MODE_WRITE) &&
	    worktree_records_move_back(project, err) < 0)
		return -1;
	if (ran && project->policy->mode.value == MODE_WRITE)
		worktree_records_lock(project);
	return kept ? worktree_records_rename_clashes(project, err) : 0;
}

int lifecycle_normalize(struct project *project, struct error *err)
{
	struct timespec start;
	if (project->files.sandbox.dir < 0)
		return 0;
	bool has_start = running_since(&project->files.sandbox, &start);
	bool ran = has_start || project->restored;
	project->restored = false;
	if (!project->files.sandbox.original && tidy_kept_work(project, ran, err) < 0)
		return -1;

	project_each_layer(layer, project)
		git_inspect_remove_scratch(&layer->sandbox);
	if (recover_and_normalize(project, ran, err) < 0)
		return -1;
	project_each_layer(layer, project)
		if (ran)
			tree_remove(layer->sandbox.dir, REDACTED);
	int merged = import_records_update_bases(project, err);
	if (merged < 0 || (merged && normalize_layers(project, err) < 0))
		return -1;
	return ran || merged || behind_is_due(project) ? clean_up_git(project, has_start ? &start : NULL, err) : 0;
}

static bool has_git_state(const struct project *project)
{
	return index_merge_has_bases(project) || git_cleanup_is_due(project) || project->imports.fields.len ||
	       project_has_git_file(project, "logs/HEAD") || project_has_git_file(project, "HEAD");
}

int lifecycle_catch_up(struct project *project, struct error *err)
{
	bool is_running = project->files.sandbox.original;
	/* A run that writes to the project moves the host's checkout itself. */
	if (!policy_overlays(project->policy) && !is_running)
		return has_git_state(project)
			       ? 0
			       : position_save(&(struct position){ 0 }, &project->files.sandbox, err);
	if (has_git_state(project))
		return clean_up_git(project, NULL, err);
	/* A copy has been through that once, and its action may have moved the host's checkout since. */
	return is_running && !project->live.is_asked_for ? 0 : behind_start_on_host(project, err);
}

/* The layer over the git directory of the work tree that holds the project, if the run shows that. */
static const struct pending *shown_git_layer(const struct project *project)
{
	if (project->git.sandbox.project)
		return project->shows_git ? &project->git : NULL;
	bool is_inside = path_within(project->location.own, project->files.sandbox.project);
	return is_inside && !hide_covers_git(project) ? &project->files : NULL;
}

/* Gives the sandbox an index of its own, if the host's has entries that are not for it. */
static int prepare_index(struct project *project, bool hides_tracked, struct error *err)
{
	const struct gitdir_location *location = &project->location;
	const struct pending *layer = shown_git_layer(project);
	if (!layer || !(dirty_ignore_is_wanted(project) || hides_tracked ||
			path_inside(project->files.sandbox.project, location->top)))
		return 0;

	AUTO(git) git = git_at(location->own, location->top);
	if (index_merge_rebuild(project, layer, &git, NULL, &(struct index_diff){ 0 }, err) == 0)
		return 0;
	error_prefix(err, "cannot show the repository that holds %s", project->files.sandbox.label);
	return fail_advice(err, "add --hide /.git to run without it");
}

int lifecycle_begin_run(struct project *project, const struct plan *plan, struct error *err)
{
	const struct gitdir_location *location = &project->location;
	if (project->policy->mode.value == MODE_WRITE)
		hide_warn_of_dropped_patterns(project, &(struct strv){ 0 });
	if (!policy_overlays(project->policy))
		return project->policy->mode.value == MODE_WRITE ? worktree_records_copy_to_host(project, err) : 0;
	bool has_index = project_has_git_file(project, "index");
	int hides_tracked = hide_files(project, plan, err);
	if (hides_tracked < 0 || !location->own)
		return MIN(hides_tracked, 0);

	open_start_index(project);
	if (dirty_ignore_is_wanted(project) && dirty_ignore_apply(project, err) < 0)
		return -1;
	return has_index ? 0 : prepare_index(project, hides_tracked, err);
}

int lifecycle_resume(struct project *project, struct error *err)
{
	if (lifecycle_catch_up(project, err) < 0)
		return -1;
	return project->location.own && !project_has_git_file(project, "index")
		       ? prepare_index(project, project->files.sandbox.hidden.len, err)
		       : 0;
}

int lifecycle_redact(struct project *project, struct error *err)
{
	const struct policy *policy = project->policy;
	if (!policy_overlays(policy))
		return 0;
	project_each_shown_layer(layer, project) {
		struct redacted_layer *redacted = project_redacted(project, layer);
		*redacted = (struct redacted_layer){
			policy, &layer->workspace, layer == &project->files ? &project->ignoring : NULL,
			&project->files.sandbox,
			path_join(layer->sandbox.path, policy->mode.value == MODE_DISCARD ? THROWAWAY : "")
		};
		if (redacted_layer_make(redacted, err) < 0)
			return -1;
	}
	return 0;
}

int lifecycle_check_run(struct project *project, struct error *err)
{
	if (dirty_ignore_is_wanted(project) && dirty_ignore_check(project, err) < 0)
		return -1;
	return hide_check(project, project_has_git_file(project, "index"), err);
}
