#include "sync/git/checkout.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "sync/git/index_merge.h"
#include "sync/git/ref_transaction.h"
#include "sync/git/ref_updates.h"
#include "sync/git/stale_commits.h"
#include "sync/held/commits.h"

struct checker {
	struct project *project;
	struct repository *repository;
	struct checkout *checkout;
	struct error *err;
};

/* Every commit, checkout and reset adds to HEAD's log, so that shows whether the host has done any since. */
static int host_is_unchanged(const struct checker *self)
{
	const struct change *log = repository_change(self->repository, self->checkout->dir, "logs/HEAD");
	if (!log)
		log = repository_change(self->repository, self->checkout->dir, "reftable/tables.list");
	if (!log)
		log = repository_change(self->repository, self->checkout->dir, "HEAD");
	if (!log || log->host_is_base || !self->checkout->host.id || self->checkout->has_host_log)
		return 1;
	return ref_transaction_was_reverted(&self->checkout->git, "HEAD", self->err);
}

static const char *operation_under_way(const struct checker *self, bool in_sandbox)
{
	for (const char *const *mark = gitdir_operation_marks; *mark; mark++) {
		AUTO_FREE char *path = path_join(self->checkout->dir, *mark);
		bool on_host = file_exists(self->repository->layer->workspace.project, path);
		vec_each(change, &self->repository->layer->changes) {
			if (!path_within(change->path, path))
				continue;
			if (in_sandbox && change->ours.mode)
				return gitdir_operation(*mark);
			on_host &= change->ours.mode || change->conflict || !streq(change->path, path);
		}
		if (on_host && !in_sandbox)
			return gitdir_operation(*mark);
	}
	return NULL;
}

/* A sandbox that never wrote HEAD sees the host's. If the host has switched since, the log shows the branch. */
static void find_branch_in_log(const struct checker *self)
{
	struct checkout *checkout = self->checkout;
	const char *branch = import_records_waiting_branch(&self->project->imports, checkout->last_logged);
	vec_each(update, &self->repository->updates)
		if (ref_update_is_branch(update) && !update->refused &&
		    same_text(update->new, checkout->last_logged))
			branch = update->ref;
	bool host_detached = !checkout->ours.branch && !repository_change(self->repository, checkout->dir, "HEAD");
	if (!branch || (!host_detached && same_text(checkout->ours.id, checkout->last_logged)))
		return;
	replace_text(&checkout->ours.branch, xstrdup(branch));
	replace_text(&checkout->ours.id, xstrdup(checkout->last_logged));
}

static int has_moved(const struct checker *self, bool host_unchanged)
{
	const struct checkout *checkout = self->checkout;
	const struct ref_update *work = repository_head_update(self->repository, &checkout->ours);
	if (work)
		return !work->refused;
	if (checkout->is_behind && head_is_same(&checkout->ours, &self->project->position.left))
		return 0;
	bool same = same_text(checkout->ours.branch, checkout->host.branch) &&
		    (checkout->ours.branch || same_text(checkout->ours.id, checkout->host.id));
	if (same || import_records_is_merged(&self->project->imports, checkout->ours.id))
		return 0;
	int merged =
		host_unchanged ? 0 : git_contains(&checkout->git, checkout->host.id, checkout->ours.id, self->err);
	return merged < 0 ? -1 : !merged;
}

static int check_abandoned(const struct checker *self)
{
	struct checkout *checkout = self->checkout;
	AUTO_FREE char *lost = NULL;
	if (checkout->host.branch || !checkout->ours.id)
		return 0;
	if (git_ask(&checkout->git,
		    ARGV("rev-list", "-1", checkout->host.id, "--not", checkout->ours.id, "--branches", "--remotes",
			 "--tags"),
		    &lost, self->err) < 0)
		return -1;
	if (lost)
		set_reason_once(&checkout->blocked, "it would leave the host's detached commit %.7s behind", lost);
	return 0;
}

static int check_move(const struct checker *self, bool host_unchanged)
{
	struct checkout *checkout = self->checkout;
	struct ref_update *work = repository_head_update(self->repository, &checkout->ours);
	const struct change *index = repository_change(self->repository, checkout->dir, "index");
	if (index_diff_commits(&checkout->git, checkout->host.id, checkout->ours.id, &checkout->committed,
			       self->err) < 0)
		return -1;
	if (work && stale_commits_check(self->project, checkout, work,
					!host_unchanged || (index && !index->host_is_base), self->err) < 0)
		return -1;
	const char *operation = operation_under_way(self, false);
	bool same_branch = same_text(checkout->ours.branch, checkout->host.branch);
	if (work && work->in_use && !same_branch)
		set_reason_once(&checkout->blocked, "another work tree has %s checked out",
				refs_short_name(work->ref));
	if (work && work->blocked)
		set_reason_once(&checkout->blocked, "%s", work->blocked);
	if (operation)
		set_reason_once(&checkout->blocked, "the host is in the middle of %s", operation);
	vec_each(difference, &checkout->committed) {
		AUTO_FREE char *path =
			checkout_project_path(checkout, self->project->files.sandbox.project, difference->path);
		if (!path)
			set_reason_once(&checkout->blocked, "%s, which lies outside the project, would change",
					difference->path);
	}
	AUTO_FREE char *reason = NULL;
	const struct index_diff_entry *held =
		held_commits_find(self->project, self->repository, &checkout->committed, &reason);
	if (held)
		set_reason_once(&checkout->blocked, "%s would change, which is held: %s", held->path, reason);
	if (checkout->is_behind)
		set_reason_once(&checkout->blocked, "the host's checkout has moved too");
	if (host_unchanged || checkout->blocked)
		return checkout->blocked ? 0 : check_abandoned(self);

	int ahead = same_branch ? git_contains(&checkout->git, checkout->ours.id, checkout->host.id, self->err) : 0;
	if (ahead == 0)
		set_reason_once(&checkout->blocked, "the host's checkout has moved too");
	return ahead < 0 ? -1 : 0;
}

/* The host's file would stay as it is under the new HEAD, and so seem to revert the commits. */
static void check_conflicts(const struct checker *self)
{
	struct checkout *checkout = self->checkout;
	vec_each(difference, &checkout->committed) {
		const struct change *change = checkout_change(checkout, &self->project->files, difference->path);
		if (change && change->conflict && !self->project->policy->force)
			set_reason_once(&checkout->blocked, "the host has uncommitted changes in %s that conflict",
					difference->path);
	}
}

static const char until_merged[] = "its commit has to be merged first";

void checkout_hold_back(const struct checkout *checkout, struct pending *files)
{
	vec_each(difference, &checkout->committed) {
		struct change *change = checkout_change(checkout, files, difference->path);
		if (change && !change_keeps_directory(change))
			change->waiting = until_merged;
	}
}

/* Where the sandbox has stayed behind, an edit to a file that only the host's commits change can be merged. */
static int hold_back_commits(const struct checker *self)
{
	struct checkout *checkout = self->checkout;
	if (checkout->is_behind) {
		index_diff_free(&checkout->committed);
		if (index_diff_commits(&checkout->git, self->project->position.left.id, checkout->ours.id,
				       &checkout->committed, self->err) < 0)
			return -1;
	}
	checkout_hold_back(checkout, &self->project->files);
	vec_each(change, &self->repository->layer->changes) {
		const char *rest = path_below(change->path, self->checkout->dir);
		if (rest && !change->internal &&
		    (gitdir_role(rest) == ROLE_OPERATION || gitdir_role(rest) == ROLE_OPERATION_DATA))
			change->waiting = until_merged;
	}
	return 0;
}

static void hold_back_work_tree(struct pending *files, const char *top, const char *reason)
{
	const char *below = path_below(top, files->sandbox.project);
	vec_each(change, &files->changes)
		if (!change->waiting && (!below || path_inside(change->path, below)))
			change->waiting = reason;
}

/* A conflict from git stash pop or git merge --squash shows only in the index. */
static int find_unfinished(const struct checker *self)
{
	struct checkout *checkout = self->checkout;
	AUTO_FREE char *on_host = NULL;
	checkout->unfinished = operation_under_way(self, true);
	if (checkout->unfinished || !checkout->unmerged)
		return 0;
	if (git_ask(&checkout->git, ARGV("ls-files", "--unmerged"), &on_host, self->err) < 0)
		return -1;
	checkout->unfinished = on_host ? NULL : "the resolving of a conflict";
	return 0;
}

static int check_checkout(const struct checker *self)
{
	struct checkout *checkout = self->checkout;
	struct pending *files = &self->project->files;
	if (find_unfinished(self) < 0)
		return -1;
	/* During a merge or rebase the files may hold conflict markers, and belong to no commit that the host has.
	 */
	if (checkout->unfinished && !self->project->policy->force)
		hold_back_work_tree(
			files, checkout->git.top,
			changes_note(&files->changes, "%s is unfinished in the sandbox", checkout->unfinished));
	if (checkout->unfinished)
		return 0;

	int host_unchanged = checkout->is_behind ? 0 : host_is_unchanged(self);
	if (host_unchanged < 0 ||
	    ref_updates_add_detached(self->project, self->repository, checkout, self->err) < 0)
		return -1;
	if (!host_unchanged && !checkout->is_behind && checkout->last_logged &&
	    !repository_head_update(self->repository, &checkout->ours))
		find_branch_in_log(self);
	int moves = has_moved(self, host_unchanged);
	checkout->moves = moves > 0;
	if (moves < 0 || (moves && check_move(self, host_unchanged) < 0))
		return -1;
	check_conflicts(self);
	if (!checkout->blocked && index_merge_find_staged(self->project, self->repository, checkout, self->err) < 0)
		return -1;
	const char *operation = operation_under_way(self, false);
	if (operation && checkout->staged.len && !self->project->policy->force)
		set_reason_once(&checkout->blocked, "the host is in the middle of %s", operation);
	return checkout->blocked ? hold_back_commits(self) : 0;
}

/* A rebase detaches HEAD, and sets the branch at its end. */
static bool is_being_rebased(const struct checkout *checkout, const char *ref)
{
	static const char *const notes[] = { "rebase-merge/head-name", "rebase-apply/head-name" };
	for (size_t i = 0; i < ARRAY_LEN(notes); i++) {
		AUTO_FREE char *path = path_join(checkout->git.dir, notes[i]);
		AUTO_FREE char *name = file_read_text(AT_FDCWD, path);
		if (name && streq(text_trim(name), ref))
			return true;
	}
	return false;
}

/* A branch that is checked out can only move together with its work tree. */
static void check_branch_in_use(const struct repository *repository, struct ref_update *update)
{
	vec_each(checkout, &repository->checkouts)
		if (!checkout->sandbox_only && is_being_rebased(checkout, update->ref))
			replace_text(&update->blocked,
				     xstrdup("the host is in the middle of a rebase, to finish or abort first"));

	const struct checkout *checked_out = repository_checked_out_in(repository, update);
	if (!checked_out && update->in_use)
		set_reason_once(&update->blocked, "another work tree has it checked out");
	else if (checked_out && checked_out->blocked)
		set_reason_once(&update->blocked, "%s", checked_out->blocked);
	else if (checked_out && !checked_out->moves && !checked_out->unfinished)
		set_reason_once(&update->blocked, "the host has checked it out since");
	update->in_use |= checked_out != NULL;
}

int checkout_check(struct project *project, struct repository *repository, struct error *err)
{
	vec_each(checkout, &repository->checkouts)
		if (!checkout->sandbox_only &&
		    check_checkout(&(struct checker){ project, repository, checkout, err }) < 0)
			return -1;
	vec_each(checkout, &repository->checkouts)
		if ((!checkout->sandbox_only || checkout->vanished) && !checkout->unfinished &&
		    ref_updates_add_abandoned(project, repository, checkout, err) < 0)
			return -1;
	/* A work tree whose path the host has cannot be copied out, so its commits need an import branch. */
	vec_each(checkout, &repository->checkouts)
		if (checkout->kept_at && file_exists(AT_FDCWD, checkout->kept_at) &&
		    !operation_under_way(&(struct checker){ project, repository, checkout, err }, true) &&
		    ref_updates_add_kept(project, repository, checkout, err) < 0)
			return -1;
	vec_each(checkout, &repository->checkouts)
		if (checkout->sandbox_only && stale_commits_check_log(repository, checkout, err) < 0)
			return -1;
	vec_each(update, &repository->updates)
		if (ref_update_is_branch(update) && !update->refused)
			check_branch_in_use(repository, update);
	return 0;
}

/* Whether the sandbox has finished or aborted the host's operation, and a sync would do the same on the host. */
static bool sync_ends_operation(struct project *project, const char *gitdir)
{
	vec_each(repository, &project->repositories)
		vec_each(checkout, &repository->checkouts)
			if (streq(checkout->git.dir, gitdir))
				return !checkout->blocked &&
				       !operation_under_way(
					       &(struct checker){ project, repository, checkout, NULL }, false);
	return false;
}

static void wait_for_operation(struct project *project, const struct gitdir_location *location)
{
	const char *operation = location->own ? gitdir_location_operation(location->own) : NULL;
	if (operation && !sync_ends_operation(project, location->own))
		hold_back_work_tree(&project->files, location->top,
				    changes_note(&project->files.changes,
						 "the host is in the middle of %s, to finish or abort first",
						 operation));
}

void checkout_wait_for_host(struct project *project)
{
	if (project->policy->force)
		return;
	wait_for_operation(project, &project->location);
	/* The changes are sorted, so each directory above them is looked at once. */
	const char *previous = "";
	vec_each(change, &project->files.changes) {
		AUTO_FREE char *dir = path_parent(change->path);
		for (; *dir && !path_inside(previous, dir); replace_text(&dir, path_parent(dir))) {
			AUTO(gitdir_location) nested = { 0 };
			AUTO_FREE char *top = path_join(project->files.sandbox.project, dir);
			if (gitdir_location_at(&nested, top))
				wait_for_operation(project, &nested);
		}
		previous = change->path;
	}
}
