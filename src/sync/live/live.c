#include "sync/live/live.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/snapshots.h"
#include "sync/checkpoint/before_syncs.h"
#include "sync/checkpoint/numbered.h"
#include "sync/checkpoint/thin.h"
#include "sync/files/journal.h"
#include "sync/files/normalize.h"
#include "sync/files/sync.h"
#include "sync/git/behind.h"
#include "sync/lifecycle.h"
#include "sync/live/write_back.h"

#define COPY LIVE "/copy"
#define REVIEW_COPY "review-"
/* In a copy, the checkpoint that it was made from. It comes last and goes first. */
#define CHECKPOINT "checkpoint"

static int lock(int dir, const struct sandbox *sandbox, struct report *report)
{
	enum { SILENT_TRIES = 100, PAUSE_MICROSECONDS = 10000 };
	for (int tries = 0; tries < SILENT_TRIES; tries++, usleep(PAUSE_MICROSECONDS))
		if (flock(dir, LOCK_EX | LOCK_NB) == 0)
			return 0;
	report_note(report, "waiting for another action on %s", sandbox->label);
	return (int)TEMP_FAILURE_RETRY(flock(dir, LOCK_EX));
}

int live_lock(struct project *project, struct report *report, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	if (replace_fd(&project->live.lock, dir_ensure(sandbox->dir, LIVE)) < 0 ||
	    lock(project->live.lock, sandbox, report) < 0)
		return fail_errno(err, "cannot lock %s/" LIVE, sandbox->path);
	return 0;
}

void live_wait(const struct project *project, struct report *report)
{
	AUTO_FD int dir = dir_open(project->files.sandbox.dir, LIVE);
	if (dir >= 0)
		lock(dir, &project->files.sandbox, report);
}

bool live_is_unfinished(const struct sandbox *sandbox)
{
	AUTO_FD int copy = sandbox->dir < 0 ? -1 : open_beneath(sandbox->dir, COPY, O_PATH | O_DIRECTORY, 0);
	return copy >= 0 && file_exists(copy, CHECKPOINT);
}

/* Relative to the sandbox's directory, for the caller to free. */
static char *layer_dir(const struct project *project, const struct pending *layer, const char *name)
{
	return path_join(name, layer == &project->git ? path_name(layer->sandbox.path) : "");
}

/* fuse-overlayfs can write to the sandbox's directory, so no link in it is followed. */
static int remove_copy(const struct sandbox *sandbox, const char *name)
{
	AUTO_FD int dir = dir_open(sandbox->dir, LIVE);
	return dir < 0 ? 0 : tree_remove(dir, path_name(name));
}

static int reopen(struct project *project, struct error *err)
{
	const struct workspace *open = &project->files.workspace;
	project->reviewed = false;
	repositories_free(&project->repositories);
	import_records_load(&project->imports, &project->files.sandbox);
	project_each_layer(layer, project) {
		changes_free(&layer->changes);
		if (pending_open(layer, open->owner, open->report, err) < 0)
			return -1;
	}
	return 0;
}

static int leave_copy(struct project *project, struct error *err)
{
	project_each_layer(layer, project)
		sandbox_leave_copy(&layer->sandbox);
	return reopen(project, err);
}

static int enter_copy(struct project *project, const struct checkpoint *checkpoint, const char *name,
		      struct error *err)
{
	AUTO_FREE char *top = xstrdup(project->files.sandbox.path);
	int real = project->files.sandbox.dir;
	project_each_layer(layer, project) {
		const struct manifest *manifest = checkpoint_layer(checkpoint, project, layer);
		struct sandbox *sandbox = &layer->sandbox;
		AUTO_FREE char *below = layer_dir(project, layer, name);
		AUTO_FREE char *path = path_join(top, below);
		if (!manifest->time)
			continue;
		if (sandbox_enter_copy(sandbox, dir_walk(real, below, false), path) < 0)
			return fail_errno(err, "cannot open %s", path);
		sandbox->is_for_review = !streq(name, COPY);
		vec_each(entry, &manifest->entries)
			if (entry_is_left_out(entry) || entry->kind == ENTRY_UNFINISHED)
				strv_add(entry_is_left_out(entry) ? &sandbox->left_out : &sandbox->unfinished,
					 entry->path);
		strv_sort(&sandbox->left_out);
		strv_sort(&sandbox->unfinished);
	}
	return reopen(project, err);
}

static int write_layers(const struct project *project, const struct store *store,
			const struct checkpoint *checkpoint, const char *name)
{
	project_each_layer(layer, project) {
		const struct manifest *manifest = checkpoint_layer(checkpoint, project, layer);
		AUTO_FREE char *below = layer_dir(project, layer, name);
		AUTO_FD int dir = manifest->time ? dir_walk(project->files.sandbox.dir, below, true) : -1;
		if (manifest->time &&
		    (dir < 0 || store_write_layer(store, manifest, layer->sandbox.engine, dir) < 0 ||
		     sandbox_share_hidden(&layer->sandbox, dir) < 0))
			return -1;
	}
	return 0;
}

/* Puts the bases that are known only by the run's start into the copy's baseline. */
static int bring_to_rest(struct project *project, const struct checkpoint *checkpoint, struct error *err)
{
	project_each_layer(layer, project) {
		struct timespec start = timespec_of(checkpoint_layer(checkpoint, project, layer)->start);
		struct workspace whole = layer->workspace;
		whole.ignoring = NULL; /* The copy has only the ignored files that the action is about. */
		whole.may_stay_behind = position_host_has_moved(&project->files.sandbox, &project->location);
		layer->sandbox.run_start = &start;
		int result = layer->sandbox.original ? normalize_layer(&whole, NULL, err) : 0;
		layer->sandbox.run_start = NULL;
		if (result < 0)
			return -1;
	}
	return 0;
}

static int make_copy(struct project *project, const struct store *store, const struct checkpoint *present,
		     const struct checkpoint *wanted, const char *name, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	if (checkpoint_save(present, store->dir, LATEST) < 0 || write_layers(project, store, wanted, name) < 0)
		return fail_errno(err, "cannot copy the changes in %s", sandbox->path);
	thin_if_due(store, project->policy, sandbox->dir);

	if (enter_copy(project, present, name, err) < 0 || bring_to_rest(project, present, err) < 0)
		return -1;
	return linkat(store->dir, LATEST, sandbox->dir, CHECKPOINT, 0) < 0
		       ? fail_errno(err, "cannot copy the changes to %s", sandbox->path)
		       : 0;
}

static int abandon_copy(struct project *project, const char *name)
{
	AUTO(error) second = { 0 };
	leave_copy(project, &second);
	remove_copy(&project->files.sandbox, name);
	return -1;
}

static int open_store(struct store *store, const struct sandbox *sandbox, struct error *err)
{
	return store_open(store, sandbox->dir) < 0 ? fail_errno(err, "cannot open %s/" CHECKPOINTS, sandbox->path)
						   : 0;
}

static int open_copy(struct project *project, struct ignored_choice choice, const char *saved, const char *name,
		     struct error *err)
{
	AUTO(store) store = STORE_INIT;
	AUTO(checkpoint) checkpoint = { 0 };
	if (open_store(&store, &project->files.sandbox, err) < 0)
		return abandon_copy(project, name);
	if (!saved || checkpoint_load(&checkpoint, store.dir, saved) < 0) {
		checkpoint_free(&checkpoint);
		if (checkpoint_take(project, &store, choice, &checkpoint, err) < 0)
			return abandon_copy(project, name);
	}
	return make_copy(project, &store, &checkpoint, &checkpoint, name, err) < 0 ? abandon_copy(project, name)
										   : 0;
}

int live_begin_with(struct project *project, const struct store *store, const struct checkpoint *present,
		    const struct checkpoint *wanted, struct error *err)
{
	if (make_copy(project, store, present, wanted, COPY, err) < 0)
		return abandon_copy(project, COPY);
	project->restored = true;
	project_each_layer(layer, project)
		layer->sandbox.locked |= layer->sandbox.original != NULL;
	return 0;
}

/* What --undo needs goes into the copy and back, since any action may replace it. */
static int move_undo(int from, int to)
{
	for (const char *const *name = ARGV(JOURNAL_DONE, UNDO_LABEL); *name; name++)
		if (renameat(from, *name, to, *name) < 0 && errno != ENOENT)
			return -1;
	return 0;
}

int live_begin(struct project *project, struct ignored_choice choice, const char *saved, struct error *err)
{
	enum { TRIES = 200, PAUSE_MICROSECONDS = 10000 };
	AUTO_FREE char *name = saved ? xasprintf(REVIEWED "%s", saved) : NULL;
	for (int tries = 0; tries < TRIES && position_host_is_moving(&project->location); tries++)
		usleep(PAUSE_MICROSECONDS);
	if (live_recover(project, err) < 0 ||
	    open_copy(project, choice, name && !strchr(name, '/') ? name : NULL, COPY, err) < 0)
		return -1;
	project->restored = true;
	project_each_layer(layer, project) {
		struct sandbox *copy = &layer->sandbox;
		copy->locked = copy->original;
		if (copy->original && move_undo(copy->original->dir, copy->dir) < 0)
			return fail_errno(err, "cannot move %s/" JOURNAL_DONE, copy->original->path);
	}
	return 0;
}

static void report_kept(const struct write_back *job)
{
	size_t count = job->kept.len;
	AUTO_FREE char *more = count > 1 ? xasprintf(" and %zu more", count - 1) : xstrdup("");
	if (count)
		report_warning(job->copy->workspace.report,
			       "the sandbox is changing %s%s, and keeps its own version there", job->kept.items[0],
			       more);
}

/* Those checkpoints have the bases of before. */
static void drop_reviews(int store)
{
	AUTO(strv) names = { 0 };
	dir_list(store, &names);
	vec_each(name, &names)
		if (text_after(*name, REVIEWED))
			file_remove(store, *name);
}

static int write_back_layers(struct project *project, const struct checkpoint *checkpoint, struct error *err)
{
	const struct sandbox *real = project->files.sandbox.original;
	AUTO(store) store = STORE_INIT;
	if (!real || open_store(&store, real, err) < 0)
		return real ? -1 : 0;
	if (project->live.is_asked_for)
		drop_reviews(store.dir);
	store_unlock(&store);

	enum repeat repeat = REPEAT_NEVER;
	position_load(&project->position, &project->files.sandbox);
	project_each_layer(layer, project) {
		AUTO(write_back) job = { project, layer, checkpoint_layer(checkpoint, project, layer), &store };
		if (layer->sandbox.original &&
		    (sync_recover(&layer->workspace, err) < 0 || write_back(&job, err) < 0))
			return -1;
		if (job.unwritten.len &&
		    behind_keep_anew(&project->position, &project->files.sandbox, &job.unwritten, err) < 0)
			return -1;
		report_kept(&job);
		repeat = MAX(repeat, job.repeat);
		project->live.has_kept |= job.kept.len > 0;
	}
	if (import_records_save(&project->imports, real, err) < 0 ||
	    position_save(&project->position, real, err) < 0)
		return -1;
	return MAX((int)repeat, project->position.unsettled ? REPEAT_A_FEW_TIMES : REPEAT_NEVER);
}

static int close_copy(struct project *project)
{
	project_each_layer(layer, project)
		if (layer->sandbox.original && (journal_mark_as_shared(&layer->sandbox) < 0 ||
						move_undo(layer->sandbox.dir, layer->sandbox.original->dir) < 0))
			return -1;
	return file_remove(project->files.sandbox.dir, CHECKPOINT);
}

static int finish(struct project *project, const struct checkpoint *checkpoint, struct error *err)
{
	int result = write_back_layers(project, checkpoint, err);
	if (result >= 0 && close_copy(project) < 0)
		result = fail_errno(err, "cannot finish in %s", project->files.sandbox.path);

	AUTO(error) second = { 0 };
	if (leave_copy(project, result < 0 ? &second : err) < 0 || result < 0)
		return -1;
	remove_copy(&project->files.sandbox, COPY);
	return result;
}

static int load_checkpoint(const struct sandbox *sandbox, struct checkpoint *checkpoint, struct error *err)
{
	if (checkpoint_load(checkpoint, sandbox->dir, LIVE_CHECKPOINT) == 0)
		return 0;
	error_set_errno(err, "cannot read %s/" COPY "/" CHECKPOINT, sandbox->path);
	return fail_advice(err,
			   "that directory has what an unfinished sync or undo had in hand; move it elsewhere");
}

int live_end(struct project *project, struct error *err)
{
	AUTO(checkpoint) checkpoint = { 0 };
	AUTO(error) stale = { 0 };
	if (!project->files.sandbox.original)
		return 0;
	if (!project_was_cut_short(project) && lifecycle_resume(project, &stale) < 0)
		report_error(project->files.workspace.report, &stale);
	return load_checkpoint(project->files.sandbox.original, &checkpoint, err) < 0
		       ? -1
		       : finish(project, &checkpoint, err);
}

int live_abandon(struct project *project, struct error *err)
{
	if (close_copy(project) < 0)
		return fail_errno(err, "cannot finish in %s", project->files.sandbox.path);
	return leave_copy(project, err);
}

int live_recover(struct project *project, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO(checkpoint) checkpoint = { 0 };
	if (!live_is_unfinished(sandbox))
		return remove_copy(sandbox, COPY) < 0 ? fail_errno(err, "cannot remove %s/" COPY, sandbox->path)
						      : 0;
	if (load_checkpoint(sandbox, &checkpoint, err) < 0 || enter_copy(project, &checkpoint, COPY, err) < 0)
		return -1;
	project_each_layer(layer, project)
		layer->sandbox.locked |= layer->sandbox.original != NULL;
	return finish(project, &checkpoint, err) < 0 ? fail_context(err, "an action during a run was cut short")
						     : 0;
}

/* A review holds an flock on its copy. */
static void remove_abandoned_reviews(int dir)
{
	AUTO(strv) names = { 0 };
	dir_list(dir, &names);
	vec_each(name, &names) {
		AUTO_FD int copy =
			text_after(*name, REVIEW_COPY) ? dir_open_locked(dir, *name, LOCK_EX | LOCK_NB) : -1;
		if (copy >= 0)
			tree_remove(dir, *name);
	}
}

/* Returns the name of an empty directory, for the caller to free. */
static char *reserve_review_copy(struct project *project, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO_FREE char *name = xasprintf(LIVE "/" REVIEW_COPY "%d", getpid());
	AUTO_FD int dir = dir_ensure(sandbox->dir, LIVE);
	remove_abandoned_reviews(dir);
	if (dir >= 0 && mkdirat(sandbox->dir, name, 0700) == 0 &&
	    (project->live.lock = dir_open_locked(sandbox->dir, name, LOCK_EX)) >= 0)
		return take_ptr(&name);
	error_set_errno(err, "cannot copy the changes in %s", sandbox->path);
	return NULL;
}

int live_open_to_read(struct project *project, struct ignored_choice choice, struct error *err)
{
	AUTO_FREE char *name = reserve_review_copy(project, err);
	project->live.is_review = name && open_copy(project, choice, NULL, name, err) == 0;
	return project->live.is_review ? 0 : -1;
}

int live_open_checkpoint(struct project *project, const char *label, struct error *err)
{
	AUTO(store) store = STORE_INIT;
	AUTO(checkpoint) checkpoint = { 0 };
	int64_t number = open_store(&store, &project->files.sandbox, err) < 0
				 ? -1
				 : numbered_find(&store, label, project->files.sandbox.label, &checkpoint, err);
	if (number < 0)
		return -1;
	before_syncs(&project->files.workspace, &store, number, &checkpoint.files);
	/* A layer that has come since was empty then. */
	checkpoint.git.time = project->git.workspace.upper < 0 ? 0 : checkpoint.files.time;
	AUTO_FREE char *name = reserve_review_copy(project, err);
	if (!name || make_copy(project, &store, &checkpoint, &checkpoint, name, err) < 0)
		return name ? abandon_copy(project, name) : -1;
	project->live.is_review = true;
	return 0;
}

void live_save_review(const struct project *project, const char *id)
{
	enum { MOST_REVIEWS = 32 };
	const struct sandbox *copy = &project->files.sandbox;
	AUTO(store) store = STORE_INIT;
	AUTO(checkpoint) checkpoint = { 0 };
	AUTO(strv) names = { 0 };
	AUTO_FREE char *name = xasprintf(REVIEWED "%s", id);
	if (!copy->original || store_open(&store, copy->original->dir) < 0 ||
	    checkpoint_load(&checkpoint, copy->dir, CHECKPOINT) < 0 || !store_has_files(&store, &checkpoint))
		return;
	size_t reviews = 0;
	dir_list(store.dir, &names);
	vec_each(other, &names)
		reviews += text_after(*other, REVIEWED) != NULL;
	if (reviews > MOST_REVIEWS)
		drop_reviews(store.dir);
	checkpoint_save(&checkpoint, store.dir, name);
}

void live_clean_up(const struct sandbox *sandbox)
{
	AUTO_FD int dir = dir_open(sandbox->dir, LIVE);
	if (dir < 0)
		return;
	remove_abandoned_reviews(dir);
	AUTO_FD int store = dir_open_locked(sandbox->dir, CHECKPOINTS, LOCK_EX);
	drop_reviews(store);
	file_remove(store, LATEST);
	unlinkat(sandbox->dir, LIVE, AT_REMOVEDIR);
}
