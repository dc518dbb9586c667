#include "sync/files/undo_layer.h"

#include <errno.h>
#include <stdio.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/running.h"
#include "sync/files/baseline.h"

/* A directory is prepared here, in the journal, so that it appears with its mode and its whiteouts at once. */
#define SCRATCH "scratch"

struct mover {
	const struct journal *journal;
	struct cursor upper;
	struct cursor store;
	struct cursor host;
};

static void mover_free(struct mover *mover)
{
	cursor_free(&mover->upper);
	cursor_free(&mover->store);
	cursor_free(&mover->host);
	close_fd(&mover->store.root);
}

static int open_scratch(const struct journal *journal, mode_t mode)
{
	AUTO_FD int dir = tree_remove(journal->dir, SCRATCH) < 0 ? -1 : dir_ensure(journal->dir, SCRATCH);
	return dir < 0 || fchmod(dir, synced_mode(mode) & ALLPERMS) < 0 ? -1 : take_fd(&dir);
}

static int make_directory(const struct journal *journal, int parent, const char *name, mode_t mode)
{
	AUTO_FD int dir = open_scratch(journal, mode);
	return dir < 0 ? -1 : renameat(journal->dir, SCRATCH, parent, name);
}

/* Whether the steps cover all that the layer holds in a directory. */
static bool is_covered(const struct journal *journal, int parent, const char *path)
{
	AUTO_FD int dir = dir_open(parent, path_name(path));
	AUTO(strv) names = { 0 };
	if (dir < 0 || layer_list(journal->engine, dir, &names) < 0)
		return false;
	vec_each(name, &names) {
		AUTO_FREE char *below = path_join(path, *name);
		const struct change *step = changes_find(&journal->steps, below);
		if (!step || step->partial ||
		    (S_ISDIR(step->ours.mode) && !step->whole && !is_covered(journal, dir, below)))
			return false;
	}
	return true;
}

/* Opens or creates path's parent in the store. It gets the layer's mode, since an undo may move it back whole. */
static int open_store_parent(struct mover *mover, const char *path)
{
	int dir = cursor_parent(&mover->store, path, false);
	if (dir >= 0 || errno != ENOENT)
		return dir;
	AUTO_FREE char *parent = path_parent(path);
	const char *name = path_name(parent);
	struct stat status;
	int above = open_store_parent(mover, parent);
	if (above < 0 || fstatat(cursor_parent(&mover->upper, parent, false), name, &status, 0) < 0 ||
	    make_directory(mover->journal, above, name, status.st_mode) < 0)
		return -1;
	return cursor_parent(&mover->store, path, false);
}

/* Turns the whiteout at path into a directory of whiteouts, and saves it unless the store has one above it. */
static int split_whiteout(struct mover *mover, const char *path)
{
	const struct journal *journal = mover->journal;
	const char *name = path_name(path);
	int store = open_store_parent(mover, path);
	if (store < 0 ? errno != ENOTDIR : layer_add_whiteout(journal->engine, store, name) < 0)
		return -1;

	struct stat status;
	AUTO(strv) names = { 0 };
	AUTO_FD int hidden = dir_walk(journal->workspace->project, path, false);
	if (hidden < 0 || fstat(hidden, &status) < 0 || dir_list(hidden, &names) < 0)
		return -1;
	AUTO_FD int dir = open_scratch(journal, status.st_mode);
	if (dir < 0)
		return -1;
	vec_each(child, &names)
		if (layer_can_hold(journal->engine, *child) && layer_add_whiteout(journal->engine, dir, *child) < 0)
			return -1;
	return layer_replace(journal->engine, journal->dir, SCRATCH, cursor_parent(&mover->upper, path, false),
			     name);
}

/* Splits each whiteout above path, so that a single deletion can be taken out. */
static int split_whiteouts_above(struct mover *mover, const char *path)
{
	AUTO_FREE char *parent = path_parent(path);
	if (cursor_parent(&mover->upper, path, false) >= 0 || !*parent)
		return 0;
	if (split_whiteouts_above(mover, parent) < 0)
		return -1;
	struct stat status;
	int above = cursor_parent(&mover->upper, parent, false);
	if (layer_stat(mover->journal->engine, above, path_name(parent), &status) != LAYER_WHITEOUT)
		return 0;
	/* Where the host has dropped the directory meanwhile, there is no deletion left to take out. */
	return split_whiteout(mover, parent) < 0 && errno != ENOENT && errno != ENOTDIR ? -1 : 0;
}

/* A directory that stays for its contents has only its mode saved. If it is discarded, it takes the host's mode. */
static int save_mode(struct mover *mover, const struct change *step)
{
	AUTO_FREE char *inside = path_join(step->path, "-");
	if (open_store_parent(mover, inside) < 0)
		return -1;
	if (mover->journal->phase != PHASE_DISCARDING || !S_ISDIR(step->host.mode))
		return 0;
	return fchmod(cursor_parent(&mover->upper, inside, false), synced_mode(step->host.mode) & ALLPERMS);
}

/* A partial discard saves the layer's file, and puts the one from undo_layer_stage() in its place. */
static int save_and_replace(struct mover *mover, const struct change *step)
{
	const char *name = path_name(step->path);
	AUTO_FREE char *staged = journal_saved_name(mover->journal, step);
	if (!file_exists(mover->journal->old, staged))
		return 0;
	int store = open_store_parent(mover, step->path);
	int dir = store < 0 ? -1 : cursor_parent(&mover->upper, step->path, false);
	if (dir < 0 || (linkat(dir, name, store, name, 0) < 0 && errno != EEXIST))
		return -1;
	return renameat(mover->journal->old, staged, dir, name);
}

/* Moves one step's entry to the store. Returns 1 if everything below it was moved with it. */
static int save_step(struct mover *mover, const struct change *step)
{
	const struct journal *journal = mover->journal;
	const char *name = path_name(step->path);
	struct stat status;
	if (step->partial)
		return journal->phase == PHASE_DISCARDING ? save_and_replace(mover, step) : 0;
	if ((journal->phase == PHASE_DISCARDING || step->ignored_by) &&
	    split_whiteouts_above(mover, step->path) < 0)
		return -1;
	int dir = cursor_parent(&mover->upper, step->path, false);
	int entry = layer_stat(journal->engine, dir, name, &status);
	if (entry <= LAYER_ABSENT)
		return entry;
	if (S_ISDIR(status.st_mode) && !step->whole &&
	    (S_ISDIR(step->host.mode) || !is_covered(journal, dir, step->path)))
		return save_mode(mover, step);

	int store = open_store_parent(mover, step->path);
	bool split = store < 0 && errno == ENOTDIR && entry == LAYER_WHITEOUT;
	if ((store < 0 && !split) || (dir = cursor_parent(&mover->upper, step->path, false)) < 0)
		return -1;
	int result =
		split ? layer_remove(journal->engine, dir, name) : layer_move(journal->engine, dir, store, name);
	return result < 0 ? -1 : 1;
}

/* Whether a directory of the layer is there only for the steps in it, and so would be dropped after them. */
static bool holds_only_steps(struct mover *mover, const char *path)
{
	const char *name = path_name(path);
	int upper = cursor_parent(&mover->upper, path, false);
	struct stat ours;
	struct stat host;
	return file_status(upper, name, &ours) == 0 && S_ISDIR(ours.st_mode) &&
	       file_status(cursor_parent(&mover->host, path, false), name, &host) == 0 &&
	       ours.st_mode == host.st_mode && is_covered(mover->journal, upper, path);
}

/* Moves the step's whole parent directory in one rename, if that holds only steps. Returns 1 if it did. */
static int save_parent(struct mover *mover, const struct change *step, const char *parent_path)
{
	const struct journal *journal = mover->journal;
	bool first = step == journal->steps.items || !path_within(step[-1].path, parent_path);
	if (!*parent_path || !first || !holds_only_steps(mover, parent_path))
		return 0;
	int store = open_store_parent(mover, parent_path);
	if (store < 0 || file_exists(store, path_name(parent_path)))
		return 0;
	int upper = cursor_parent(&mover->upper, parent_path, false);
	return layer_move(journal->engine, upper, store, path_name(parent_path)) < 0 ? -1 : 1;
}

/* Returns the next step that is still in the layer, or NULL with errno set. */
static const struct change *save_next(struct mover *mover, const struct change *step)
{
	const struct changes *steps = &mover->journal->steps;
	AUTO_FREE char *parent_path = path_parent(step->path);
	int moved = save_parent(mover, step, parent_path);
	if (moved > 0) {
		while (step < steps->items + steps->len && path_within(step->path, parent_path))
			step++;
		return step;
	}
	if (moved < 0 || (moved = save_step(mover, step)) < 0)
		return NULL;
	return moved ? changes_skip_below(steps, step) : step + 1;
}

static int save_all(const struct journal *journal, int store)
{
	int upper = journal->workspace->upper;
	AUTO(strv) names = { 0 };
	if (layer_list(journal->engine, upper, &names) < 0)
		return -1;
	vec_each(name, &names)
		if (layer_move(journal->engine, upper, store, *name) < 0)
			return -1;
	return 0;
}

int undo_layer_prepare(const struct journal *journal)
{
	int sandbox = journal->workspace->sandbox->dir;
	AUTO_FD int store = dir_ensure(journal->dir, "upper");
	if (store < 0 || baseline_link(sandbox, journal->dir, false) < 0 ||
	    sandbox_share_hidden(journal->workspace->sandbox, journal->dir) < 0)
		return -1;
	return running_share_power_loss(sandbox, journal->dir);
}

int undo_layer_stage(const struct journal *journal)
{
	vec_each(step, &journal->steps) {
		struct stat status;
		if (!step->partial)
			continue;
		AUTO_FREE char *name = journal_saved_name(journal, step);
		if (file_replace(journal->old, name, step->content->data, step->content->len, true) < 0 ||
		    file_status(journal->old, name, &status) < 0)
			return -1;
		step->ours = stat_data_of(&status);
	}
	return 0;
}

int undo_store_save(const struct journal *journal, struct error *err)
{
	const struct workspace *workspace = journal->workspace;
	const struct changes *steps = &journal->steps;
	AUTO(mover)
	mover = { journal, CURSOR(workspace->upper), CURSOR(dir_open(journal->dir, "upper")),
		  CURSOR(workspace->project) };
	if (mover.store.root < 0 || (journal->whole && save_all(journal, mover.store.root) < 0))
		return fail_errno(err, "cannot set aside the changes in %s", workspace->sandbox->path);

	for (const struct change *step = steps->items;
	     !journal->whole && step && step < steps->items + steps->len;) {
		const struct change *next = save_next(&mover, step);
		if (!next)
			return fail_errno(err, "cannot set aside %s in %s", step->path, workspace->sandbox->path);
		step = next;
	}
	return 0;
}

struct restorer {
	const struct journal *journal;
	struct buf path;
	size_t left;
	bool has_partial; /* a discard replaced a file, so no directory can be moved back unseen */
};

static int restore_directory(struct restorer *restorer, int store, int upper, int depth);

/* Whether a directory holds deletions and nothing else, as a split whiteout does. */
static bool holds_only_whiteouts(enum engine engine, int parent, const char *name, int depth)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int dir = depth < TREE_DEPTH_LIMIT ? dir_open(parent, name) : -1;
	if (dir < 0 || layer_list(engine, dir, &names) < 0)
		return false;
	vec_each(child, &names) {
		struct stat status;
		if (layer_stat(engine, dir, *child, &status) != LAYER_WHITEOUT &&
		    !holds_only_whiteouts(engine, dir, *child, depth + 1))
			return false;
	}
	return names.len > 0;
}

/* Restores a deletion where the layer now has a directory: that keeps its contents, and hides the host's. */
static int delete_again(const struct journal *journal, int upper, const char *name, int depth)
{
	enum engine engine = journal->workspace->sandbox->engine;
	if (!journal->applied && holds_only_whiteouts(engine, upper, name, depth))
		return layer_remove(engine, upper, name) < 0 ? -1 : layer_add_whiteout(engine, upper, name);
	AUTO_FD int dir = dir_open(upper, name);
	return dir < 0 ? -1 : layer_set_opaque(engine, dir);
}

/* Gives a discarded directory its own mode back, unless a later run has changed the mode since. */
static int restore_mode(const struct restorer *restorer, int dir, mode_t mode)
{
	const struct change *step = changes_find(&restorer->journal->steps, restorer->path.data);
	if (!step || restorer->journal->applied || !S_ISDIR(step->ours.mode) ||
	    synced_mode(mode) != synced_mode(step->host.mode))
		return 0;
	return fchmod(dir, step->ours.mode & ALLPERMS);
}

static bool find_kept_base(const struct restorer *restorer, const char *path, struct base *base)
{
	AUTO(baseline) baseline = { 0 };
	return baseline_open(&baseline, restorer->journal->workspace->sandbox->dir) == 0 &&
	       baseline_find(&baseline, path, base) > 0 && base->behind;
}

/* Whether the layer's file is no later work, but what a sandbox that stays behind got in the saved one's place. */
static bool is_stand_in(const struct restorer *restorer, struct dir_entry saved, struct dir_entry present)
{
	struct base base;
	struct digest digest;
	if (!has_contents(present.mode) || S_ISDIR(saved.mode))
		return false;
	if (synced_mode(saved.mode) == synced_mode(present.mode) && content_same(saved, present) > 0)
		return true;
	return find_kept_base(restorer, restorer->path.data, &base) &&
	       content_digest_entry(present, &digest) == 0 && streq(digest.hex, base.digest.hex);
}

/* A sandbox that has come to stay behind since a sync has got an index that holds what it had staged. */
static bool was_written_anew(const struct restorer *restorer, const char *name)
{
	AUTO_FREE char *gitdir = path_parent(restorer->path.data);
	AUTO_FREE char *head = path_join(gitdir, "HEAD");
	return restorer->journal->applied && streq(name, "index") &&
	       find_kept_base(restorer, head, &(struct base){ 0 });
}

static int restore_entry(struct restorer *restorer, int store, int upper, const char *name, int depth)
{
	const struct journal *journal = restorer->journal;
	enum engine engine = journal->workspace->sandbox->engine;
	struct stat saved;
	struct stat present;
	int old = layer_stat(journal->engine, store, name, &saved);
	int new = layer_stat(engine, upper, name, &present);
	if (old < 0 || new < 0)
		return -1;
	/* What a partial discard put in the file's place gives way to it, unless a run has changed or dropped that.
	 */
	const struct change *step = changes_find(&journal->steps, restorer->path.data);
	if (step && step->partial && !journal->applied) {
		struct stat_data now = stat_data_of(&present);
		if (stat_data_matches(&step->ours, &now))
			return renameat(store, name, upper, name);
		restorer->left++;
		return 0;
	}
	if (new == LAYER_PRESENT && is_stand_in(restorer, (struct dir_entry){ store, name, saved.st_mode },
						(struct dir_entry){ upper, name, present.st_mode })) {
		if (layer_remove(engine, upper, name) < 0)
			return -1;
		new = LAYER_ABSENT;
	}
	bool descends = S_ISDIR(saved.st_mode) && depth < TREE_DEPTH_LIMIT;
	if (new == LAYER_ABSENT) {
		/* The engines store whiteouts differently, so between them a directory is moved entry by entry. */
		if (!descends || (engine == journal->engine && !restorer->has_partial))
			return layer_move(journal->engine, store, upper, name);
		if (make_directory(journal, upper, name, saved.st_mode) < 0)
			return -1;
		present = saved;
	}
	if (old == LAYER_WHITEOUT && S_ISDIR(present.st_mode))
		return delete_again(journal, upper, name, depth);
	if (!descends || !S_ISDIR(present.st_mode)) {
		restorer->left += old == LAYER_PRESENT && !was_written_anew(restorer, name);
		return 0;
	}

	AUTO_FD int from = dir_open(store, name);
	AUTO_FD int to = from < 0 ? -1 : dir_open(upper, name);
	if (to < 0 || restore_mode(restorer, to, present.st_mode) < 0)
		return -1;
	return restore_directory(restorer, from, to, depth + 1);
}

static int restore_directory(struct restorer *restorer, int store, int upper, int depth)
{
	AUTO(strv) names = { 0 };
	if (layer_list(restorer->journal->engine, store, &names) < 0)
		return -1;
	vec_each(name, &names) {
		size_t before = path_push(&restorer->path, *name);
		if (restore_entry(restorer, store, upper, *name, depth) < 0)
			return -1;
		buf_truncate(&restorer->path, before);
	}
	return 0;
}

int undo_store_restore(const struct journal *journal, size_t *left, struct error *err)
{
	const struct workspace *workspace = journal->workspace;
	if (sandbox_add_hidden_from(workspace->sandbox, journal->dir, err) < 0)
		return -1;
	struct restorer restorer = { .journal = journal };
	vec_each(step, &journal->steps)
		restorer.has_partial |= step->partial && !journal->applied;
	AUTO_FD int store = dir_open(journal->dir, "upper");
	bool done = store >= 0 && running_share_power_loss(journal->dir, workspace->sandbox->dir) == 0 &&
		    restore_directory(&restorer, store, workspace->upper, 0) == 0;
	if (!done)
		error_set_errno(err, "cannot make the changes in %s pending again", workspace->sandbox->path);
	buf_free(&restorer.path);
	*left = restorer.left;
	return done ? 0 : -1;
}
