#include "sync/git/behind.h"

#include <errno.h>
#include <unistd.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/files/journal.h"
#include "sync/git/behind_bases.h"
#include "sync/git/behind_files.h"
#include "sync/git/behind_layer.h"
#include "sync/git/ref_transaction.h"
#include "sync/hide.h"

static bool layer_has(const struct project *project, const char *name)
{
	AUTO_FREE char *path = project_git_path(project, project->location.own, name);
	AUTO_FREE char *in_layer = path ? path_join("upper", path) : NULL;
	return in_layer && file_exists(project_git_layer(project)->sandbox.dir, in_layer);
}

bool behind_is_due(const struct project *project)
{
	AUTO(position) recorded = { 0 };
	bool has_head = layer_has(project, "HEAD");
	if (!has_head && !layer_has(project, "logs/HEAD"))
		return false;
	position_load(&recorded, &project->files.sandbox);
	return position_host_has_moved(&project->files.sandbox, &project->location) ||
	       (has_head && !position_is_behind(&recorded) && behind_layer_has_head(project));
}

int behind_start_on_host(struct project *project, struct error *err)
{
	if (!project->location.own)
		return 0;
	struct position *position = &project->position;
	AUTO(position) old = { 0 };
	position_load(&old, &project->files.sandbox);
	position_free(position);
	position_look(position, &project->location);
	if (project->files.sandbox.original) {
		position->has_worked = take_ptr(&old.has_worked);
		if (position_saw_same(&old, position))
			strv_extend(&position->followed, &old.followed);
	}
	return position_save(&project->position, &project->files.sandbox, err);
}

static bool has_own(const struct own_checkout *self, const char *name)
{
	return self->checkout && repository_change(self->repository, self->checkout->dir, name);
}

static const struct ref_update *update_of(const struct own_checkout *self, const struct head *head)
{
	return self->checkout ? repository_head_update(self->repository, head) : NULL;
}

/* Returns 1 if tip has commit in its history, and other has not. */
static int only_in(const struct own_checkout *self, const char *commit, const char *tip, const char *other)
{
	int in_tip = git_contains(&self->git, tip, commit, self->err);
	int in_other = in_tip > 0 ? git_contains(&self->git, other, commit, self->err) : 0;
	return in_tip < 0 || in_other < 0 ? -1 : in_tip && !in_other;
}

/* Returns 1 if the host's checkout has got the sandbox's commits since it was at from. */
static int host_has_taken(const struct own_checkout *self, const struct head *own, const char *from)
{
	const struct head *host = &self->now.seen;
	if (self->now.operation)
		return 0;
	if (head_is_same(own, host) ||
	    (!streq(own->id, from) && import_records_is_merged(&self->project->imports, own->id)))
		return 1;
	return same_text(own->branch, host->branch) ? only_in(self, own->id, host->id, from) : 0;
}

/* Returns 1 if the sandbox's commits are on the host's branch, and on top of where that has moved since from. */
static int is_on_top(const struct own_checkout *self, const struct head *own, const char *from)
{
	const struct head *host = &self->now.seen;
	if (self->now.operation || !same_text(own->branch, host->branch))
		return 0;
	return streq(host->id, from) ? git_contains(&self->git, own->id, from, self->err)
				     : only_in(self, host->id, own->id, from);
}

/* Returns 1 if the host's checkout is back below the sandbox's commits because their sync was undone. */
static int host_has_undone(const struct own_checkout *self, const struct head *own)
{
	int undone = self->now.operation ? 0 : ref_transaction_was_reverted(&self->git, "HEAD", self->err);
	return undone > 0 ? git_contains(&self->git, own->id, self->now.seen.id, self->err) : undone;
}

/* Returns 1 if all that the host has done since from is to commit, or to sync. Without a log, that is a guess. */
static int host_only_committed(const struct own_checkout *self, const struct head *from)
{
	const struct head *host = &self->now.seen;
	AUTO(strv) entries = { 0 };
	if (streq(host->id, from->id))
		return 1;
	if (git_list(&self->git, ARGV("log", "-1000", "--walk-reflogs", "--format=%H %gs", "HEAD", "--"), NULL,
		     '\n', &entries, self->err) < 0)
		return -1;
	bool same_branch = same_text(host->branch, from->branch);
	vec_each(entry, &entries) {
		const char *why = refs_value_of(*entry);
		if (text_after(*entry, from->id))
			return 1;
		bool is_sync = text_after(why, "agentwrap: ") && (same_branch || self->project->live.is_asked_for);
		if (!is_sync &&
		    !text_matches_any(why,
				      ARGV("commit:*", "commit (amend):*", "cherry-pick:*", "revert:*", "am:*"), 0))
			return 0;
	}
	return same_branch ? git_contains(&self->git, host->id, from->id, self->err) : 0;
}

/* What the sandbox has changed only since then, it has changed in the host's new checkout. */
static bool has_changes_from_before(const struct project *project, int64_t time)
{
	vec_each(change, &project->files.changes)
		if (change_is_shown(change) && !change->container && change->ours.mtime <= time)
			return true;
	return false;
}

/* A sandbox sees the host's HEAD, and the host's value of a branch, until it writes its own. */
static void find_own_head(const struct own_checkout *self, struct head *own)
{
	const struct head *seen = &self->project->position.seen;
	const struct checkout *checkout = self->checkout;
	const struct head *ours = checkout && checkout->ours.id ? &checkout->ours : NULL;
	const char *logged = ours ? checkout->last_logged : NULL;
	const struct ref_update *update = seen->branch ? update_of(self, seen) : NULL;
	if (ours && has_own(self, "HEAD"))
		head_set(own, ours->branch, ours->branch && logged && !update_of(self, ours) ? logged : ours->id);
	else if (ours && checkout->moves && (!logged || streq(logged, ours->id)))
		head_set(own, ours->branch, ours->id);
	else
		head_set(own, seen->branch, update && update->new ? update->new : seen->id);
}

/* An agent whose work has been taken is still in the middle of its task. */
static bool has_worked_on_another_branch(const struct own_checkout *self, const struct head *head)
{
	return self->project->position.has_worked && !same_text(head->branch, self->now.seen.branch);
}

/* Returns 1 if the host's checkout has moved, and the sandbox at own is not to follow. */
static int must_stay(const struct own_checkout *self, const struct head *own, bool is_running)
{
	const struct project *project = self->project;
	const struct head *seen = &project->position.seen;
	int taken = host_has_taken(self, own, seen->id);
	taken = taken ? taken : host_has_undone(self, own);
	if (taken || (!self->now.operation && head_is_same(&self->now.seen, seen)))
		return taken < 0 ? -1 : 0;
	if (is_running && self->now.operation)
		return 1;

	if (self->checkout && (!head_is_same(own, seen) || self->checkout->unfinished)) {
		int on_top = is_on_top(self, own, seen->id);
		if (on_top <= 0)
			return on_top < 0 ? -1 : 1;
		/* They may have been made there only because the sandbox had yet to be told. */
		const struct change *log = repository_change(self->repository, self->checkout->dir, "logs/HEAD");
		if (has_own(self, "HEAD") || !log || log->ours.mtime < position_host_moved_at(&project->location))
			return 0;
	}
	if (!is_running || !(has_worked_on_another_branch(self, seen) ||
			     has_changes_from_before(project, position_host_moved_at(&project->location))))
		return 0;
	int only_committed = host_only_committed(self, seen);
	return only_committed < 0 ? -1 : !only_committed;
}

/* For a sandbox without a record, as one of 0.1.0 or after an undo: it has followed up to the commits of its own.
 */
static int guess_seen(const struct own_checkout *self)
{
	const struct head *ours = &self->checkout->ours;
	AUTO(strv) lines = { 0 };
	if (git_list(&self->git, ARGV("rev-list", "--boundary", ours->id, "--not", ACCEPTED_REFS, "--"), NULL, '\n',
		     &lines, self->err) < 0)
		return -1;
	const char *id = lines.len ? NULL : ours->id;
	vec_each_reverse(line, &lines)
		id = **line == '-' ? *line + 1 : id;
	head_set(&self->project->position.seen, ours->branch, id);
	return 0;
}

/* Returns 1 if the sandbox stays behind from now on. */
static int begin(const struct own_checkout *self, bool is_running)
{
	struct position *position = &self->project->position;
	const struct checkout *checkout = self->checkout;
	bool was_behind = checkout && checkout->ours.id && behind_layer_has_head(self->project);
	bool lacks_record = !position->seen.id && checkout && checkout->blocked && checkout->host.id &&
			    !same_text(checkout->ours.id, checkout->host.id);
	if ((was_behind || lacks_record) && guess_seen(self) < 0)
		return -1;
	if (!position->seen.id || (!was_behind && position_saw_same(position, &self->now)))
		return 0;

	AUTO(head) own = { 0 };
	find_own_head(self, &own);
	int stays = was_behind ? 1 : must_stay(self, &own, is_running);
	if (stays <= 0)
		return stays;
	head_set(&position->left, position->seen.branch, position->seen.id);
	head_set(&position->own, own.branch, own.id);
	replace_text(&position->checked_out, xstrdup(position->left.id));
	replace_text(&position->left_tip, position_read_branch(&self->project->location, position->left.branch));
	if (was_behind)
		position_take_seen(position, &self->now);
	replace_text(&position->mixed, NULL);
	return position_save(position, &self->project->files.sandbox, self->err) < 0 ? -1 : 1;
}

/*
 * Where writing HEAD or the branch has failed, the review has seen the host's. The sandbox may have committed to
 * its branch all the same.
 */
static void note_own_head(const struct own_checkout *self)
{
	struct head *own = &self->project->position.own;
	const struct head *ours = self->checkout ? &self->checkout->ours : &self->now.seen;
	AUTO_FREE char *ref =
		ours->branch ? project_git_path(self->project, self->project->location.common, ours->branch) : NULL;
	const struct pending *layer = project_git_layer(self->project);
	const struct ref_update *update = own->branch ? update_of(self, own) : NULL;
	if (update && update->new)
		replace_text(&own->id, xstrdup(update->new));
	if (ours->id && project_has_git_file(self->project, "HEAD") &&
	    (!ref || !same_text(ours->branch, own->branch) || update_of(self, ours) ||
	     layer_covers(layer->sandbox.engine, layer->workspace.upper, ref)))
		head_set(own, ours->branch, ours->id);
}

static bool is_idle(const struct own_checkout *self)
{
	return !has_changes_from_before(self->project, INT64_MAX) &&
	       !(self->checkout && (self->checkout->staged.len || self->checkout->unfinished));
}

/* The sandbox gives up its HEAD and its branch. */
static int rejoin(const struct own_checkout *self)
{
	const struct head *own = &self->project->position.own;
	return behind_layer_drop_branch(self, own->branch) < 0 || behind_layer_drop_own(self, "HEAD") < 0
		       ? -1
		       : behind_layer_release(self);
}

/* Returns 1 if the sandbox follows the host from now on. is_reviewed is false if the bases have moved since. */
static int end(const struct own_checkout *self, bool is_running, bool is_reviewed)
{
	const struct position *position = &self->project->position;
	const struct head *host = &self->now.seen;
	bool has_no_commits = head_is_same(&position->own, &position->left);
	bool has_finished =
		position->operation && !self->now.operation && !has_worked_on_another_branch(self, &position->left);
	if (has_no_commits && (!is_running || has_finished) && is_reviewed && is_idle(self))
		return behind_layer_drop_own(self, "index") < 0 || rejoin(self) < 0 ? -1 : 1;
	if (has_no_commits && !self->now.operation && streq(host->id, position->left.id))
		return rejoin(self) < 0 ? -1 : 1;

	int is_back = !self->now.operation && head_is_same(host, &position->left)
			      ? 1
			      : is_on_top(self, &position->own, position->left.id);
	return is_back > 0 && behind_layer_release(self) < 0 ? -1 : is_back;
}

static int stay(const struct own_checkout *self, bool is_new, bool is_running)
{
	struct position *position = &self->project->position;
	bool has_moved = is_new || !position_saw_same(position, &self->now);
	if (has_moved && is_running)
		replace_text(&position->unsettled, xstrdup("unsettled"));
	bool was_unsettled = position->unsettled;
	int added = behind_layer_keep(self);
	if (added < 0)
		return fail_context(self->err, "cannot keep %s on its own commit",
				    self->project->files.sandbox.label);
	/* A copy has to be written back, and the sandbox looked at once more, before it is known to be settled. */
	if (!is_running || (!has_moved && !added && !self->project->live.has_stayed))
		replace_text(&position->unsettled, NULL);
	self->project->live.has_stayed = true;
	position_take_seen(position, &self->now);
	return position_save(position, &self->project->files.sandbox, self->err) < 0
		       ? -1
		       : has_moved || was_unsettled || added;
}

/* Returns 1 if it has changed the layers. */
static int follow_if_able(const struct own_checkout *self, bool is_running)
{
	note_own_head(self);
	if (behind_files_keep_deletions(self) < 0)
		return -1;
	int taken = host_has_taken(self, &self->project->position.own, self->project->position.left.id);
	int has_moved = taken < 0 ? -1 : behind_bases_follow(self);
	if (has_moved < 0 || taken)
		return has_moved < 0 || rejoin(self) < 0 ? -1 : 1;
	int result = end(self, is_running, !has_moved);
	result = result ? result : stay(self, false, is_running);
	return result ? result : has_moved;
}

int behind_follow_host(struct project *project, bool is_running, struct error *err)
{
	struct position *position = &project->position;
	AUTO_FREE char *head = project_git_path(project, project->location.own, "HEAD");
	if (!head || project_git_layer(project)->workspace.upper < 0 || hide_covers_git(project))
		return 0;
	AUTO(own_checkout) self = own_checkout_find(project, err);
	if (!self.now.seen.id || (self.repository && self.repository->problem))
		return 0;

	int result;
	if (!is_running)
		replace_text(&position->has_worked, NULL);
	if (position_is_behind(position)) {
		result = follow_if_able(&self, is_running);
	} else if ((result = begin(&self, is_running)) > 0) {
		result = stay(&self, true, is_running);
	} else if (result == 0) {
		if (!position_saw_same(position, &self.now))
			strv_free(&position->followed);
		position_take_seen(position, &self.now);
		result = position_save(position, &project->files.sandbox, err);
	}
	return result;
}

int behind_after_sync(struct project *project, struct error *err)
{
	struct position *position = &project->position;
	bool is_running = project->files.sandbox.original && project->location.own;
	if (is_running)
		replace_text(&position->has_worked, xstrdup("worked"));
	vec_each(change, &project->files.changes)
		if ((is_running || position_is_behind(position)) && change->chosen && !change->internal &&
		    !change->ignored_by)
			strv_add(&position->followed, change->path);
	strv_sort_unique(&position->followed);
	return position_save(position, &project->files.sandbox, err) < 0 ? -1
									 : behind_files_keep_applied(project, err);
}

int behind_keep_anew(struct position *position, const struct sandbox *sandbox, const struct strv *paths,
		     struct error *err)
{
	AUTO(strv) others = { 0 };
	vec_each(path, &position->given)
		if (!path_within_any(*path, paths))
			strv_add(&others, *path);
	strv_free(&position->given);
	strv_extend(&position->given, &others);
	return position_save(position, sandbox, err);
}

static int keep_discarded_anew(struct project *project, struct error *err)
{
	AUTO(strv) paths = { 0 };
	vec_each(path, &project->position.given) {
		const struct change *change = changes_find(&project->files.changes, *path);
		if (change && change->chosen)
			strv_add(&paths, *path);
	}
	return behind_keep_anew(&project->position, &project->files.sandbox, &paths, err);
}

/* The position goes with the commits, for an undo. */
static int set_position_aside(const struct project *project, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	if (project_has_git_file(project, "logs/HEAD") || project_has_git_file(project, "HEAD") ||
	    linkat(sandbox->dir, POSITION, sandbox->dir, JOURNAL_DONE "/" POSITION, 0) == 0 || errno == ENOENT)
		return 0;
	return fail_errno(err, "cannot write %s/" JOURNAL_DONE "/" POSITION, sandbox->path);
}

void behind_before_undo(const struct project *project, struct position *earlier)
{
	AUTO_FD int journal = dir_open(project->files.sandbox.dir, JOURNAL_DONE);
	if (project->location.own && !project_has_git_file(project, "logs/HEAD"))
		position_load(earlier, &(struct sandbox){ .dir = journal });
}

int behind_after_undo(const struct project *project, const struct position *earlier, struct error *err)
{
	bool has_commits =
		earlier->seen.id && (project_has_git_file(project, "logs/HEAD") || behind_layer_has_head(project));
	return has_commits ? position_save(earlier, &project->files.sandbox, err) : 0;
}

int behind_after_discard(struct project *project, struct error *err)
{
	position_load(&project->position, &project->files.sandbox);
	if (!project->location.own)
		return 0;
	if (set_position_aside(project, err) < 0)
		return -1;
	if (!position_is_behind(&project->position))
		return 0;
	AUTO(own_checkout) self = own_checkout_find(project, err);
	return (self.repository && self.repository->discarded) || !project_has_git_file(project, "HEAD")
		       ? rejoin(&self)
		       : keep_discarded_anew(project, err);
}
