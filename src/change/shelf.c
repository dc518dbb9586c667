#include "change/shelf.h"

#include <errno.h>
#include <stdio.h>

#include "base/path.h"
#include "change/baseline.h"
#include "sys/file.h"
#include "sys/tree.h"

struct shelving {
	const struct journal *journal;
	struct cursor upper;
	struct cursor shelf;
	struct cursor host;
};

static void shelving_free(struct shelving *shelving)
{
	cursor_free(&shelving->upper);
	cursor_free(&shelving->shelf);
	cursor_free(&shelving->host);
	close_fd(&shelving->shelf.root);
}

static bool is_step(const struct journal *journal, const char *dir, const char *name)
{
	AUTO_FREE char *path = path_join(dir, name);
	const struct change *step = changes_find(&journal->steps, path);
	return step && !step->partial;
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
		if (!step || step->partial || (S_ISDIR(step->ours.mode) && !is_covered(journal, dir, below)))
			return false;
	}
	return true;
}

/* Turns a whiteout above path into a directory of whiteouts, so that one of those can be taken out. */
static int open_up(struct shelving *shelving, const char *path)
{
	enum engine engine = shelving->journal->engine;
	AUTO_FREE char *parent = path_parent(path);
	if (cursor_parent(&shelving->upper, path, false) >= 0 || !*parent)
		return 0;
	if (open_up(shelving, parent) < 0)
		return -1;

	struct stat status;
	const char *name = path_name(parent);
	int above = cursor_parent(&shelving->upper, parent, false);
	if (layer_stat(engine, above, name, &status) != LAYER_WHITEOUT)
		return 0;
	AUTO(strv) names = { 0 };
	int hidden = cursor_parent(&shelving->host, path, false);
	if (hidden < 0 || fstat(hidden, &status) < 0 || dir_list(hidden, &names) < 0 ||
	    layer_remove(engine, above, name) < 0)
		return -1;
	AUTO_FD int dir = dir_ensure(above, name);
	if (dir < 0 || fchmod(dir, synced_mode(status.st_mode) & ALLPERMS) < 0)
		return -1;
	vec_each(child, &names)
		if (layer_can_show(engine, *child) && layer_add_whiteout(engine, dir, *child) < 0)
			return -1;
	return 0;
}

/* The shelf's directories get the layer's modes, since they may go back in their place. */
static int shelf_parent(struct shelving *shelving, const char *path)
{
	int dir = cursor_parent(&shelving->shelf, path, false);
	if (dir >= 0 || errno != ENOENT)
		return dir;
	AUTO_FREE char *parent = path_parent(path);
	struct stat status;
	int above = shelf_parent(shelving, parent);
	if (above < 0 || fstatat(cursor_parent(&shelving->upper, parent, false), path_name(parent), &status, 0) < 0)
		return -1;
	AUTO_FD int made = dir_ensure(above, path_name(parent));
	return made < 0 || fchmod(made, status.st_mode & ALLPERMS) < 0
		       ? -1
		       : cursor_parent(&shelving->shelf, path, false);
}

/* A directory that stays for the sake of its contents takes the host's mode; the shelf keeps the one it had. */
static int shelve_mode(struct shelving *shelving, const struct change *step)
{
	if (shelving->journal->phase != PHASE_DISCARDING || !S_ISDIR(step->host.mode))
		return 0;
	AUTO_FREE char *inside = path_join(step->path, "-");
	if (shelf_parent(shelving, inside) < 0 || cursor_parent(&shelving->upper, inside, false) < 0)
		return -1;
	return fchmod(shelving->upper.dir, synced_mode(step->host.mode) & ALLPERMS);
}

/* Returns 1 if all below the step went with it. */
static int shelve(struct shelving *shelving, const struct change *step)
{
	const struct journal *journal = shelving->journal;
	const char *name = path_name(step->path);
	struct stat status;
	if (step->partial)
		return 0;
	if (journal->phase == PHASE_DISCARDING && open_up(shelving, step->path) < 0)
		return -1;
	int dir = cursor_parent(&shelving->upper, step->path, false);
	int entry = layer_stat(journal->engine, dir, name, &status);
	if (entry <= LAYER_ABSENT)
		return entry;

	if (S_ISDIR(status.st_mode) && (S_ISDIR(step->host.mode) || !is_covered(journal, dir, step->path)))
		return shelve_mode(shelving, step);
	if (entry == LAYER_WHITEOUT && journal->phase == PHASE_DISCARDING && S_ISDIR(step->host.mode)) {
		/* Of a deleted directory only a part may be wanted back. */
		AUTO(strv) names = { 0 };
		AUTO_FD int hidden = dir_walk(journal->workspace->project, step->path, false);
		if (hidden >= 0 && dir_list(hidden, &names) == 0)
			vec_each(child, &names)
				if (!is_step(journal, step->path, *child))
					return 0;
	}
	int shelf = shelf_parent(shelving, step->path);
	dir = cursor_parent(&shelving->upper, step->path, false);
	return shelf < 0 || dir < 0 || layer_move(journal->engine, dir, shelf, name) < 0 ? -1 : 1;
}

static int shelve_all(const struct journal *journal, int shelf)
{
	int upper = journal->workspace->upper;
	AUTO(strv) names = { 0 };
	if (layer_list(journal->engine, upper, &names) < 0)
		return -1;
	vec_each(name, &names)
		if (layer_move(journal->engine, upper, shelf, *name) < 0)
			return -1;
	return 0;
}

int shelf_put(const struct journal *journal, struct error *err)
{
	const struct workspace *workspace = journal->workspace;
	const struct changes *steps = &journal->steps;
	AUTO(shelving)
	shelving = { journal, CURSOR(workspace->upper), CURSOR(dir_ensure(journal->dir, "upper")),
		     CURSOR(workspace->project) };
	if (shelving.shelf.root < 0 || baseline_share(workspace->sandbox->dir, journal->dir, false) < 0 ||
	    (journal->whole && shelve_all(journal, shelving.shelf.root) < 0))
		return fail_errno(err, "cannot set aside the changes in %s", workspace->sandbox->path);

	for (const struct change *step = steps->items;
	     !journal->whole && step && step < steps->items + steps->len;) {
		int moved = shelve(&shelving, step);
		if (moved < 0)
			return fail_errno(err, "cannot set aside %s in %s", step->path, workspace->sandbox->path);
		step = moved ? changes_skip_below(steps, step) : step + 1;
	}
	return 0;
}

struct merging {
	const struct journal *journal;
	struct buf path;
	size_t left;
};

static int merge_directory(struct merging *merging, int shelf, int upper, int depth);

static int merge_entry(struct merging *merging, int shelf, int upper, const char *name, int depth)
{
	const struct journal *journal = merging->journal;
	enum engine engine = journal->workspace->sandbox->engine;
	const struct change *step = changes_find(&journal->steps, merging->path.data);
	struct stat shelved;
	struct stat present;
	int old = layer_stat(journal->engine, shelf, name, &shelved);
	int new = layer_stat(engine, upper, name, &present);
	if (old < 0 || new < 0)
		return -1;
	if (new == LAYER_ABSENT)
		return layer_move(journal->engine, shelf, upper, name);
	if (!S_ISDIR(shelved.st_mode) || !S_ISDIR(present.st_mode) || depth == TREE_DEPTH_LIMIT) {
		merging->left += old == LAYER_PRESENT;
		return 0;
	}

	AUTO_FD int from = dir_open(shelf, name);
	AUTO_FD int to = dir_open(upper, name);
	if (from < 0 || to < 0 || (step && S_ISDIR(step->ours.mode) && fchmod(to, step->ours.mode & ALLPERMS) < 0))
		return -1;
	return merge_directory(merging, from, to, depth + 1);
}

static int merge_directory(struct merging *merging, int shelf, int upper, int depth)
{
	AUTO(strv) names = { 0 };
	if (layer_list(merging->journal->engine, shelf, &names) < 0)
		return -1;
	vec_each(name, &names) {
		size_t before = path_push(&merging->path, *name);
		if (merge_entry(merging, shelf, upper, *name, depth) < 0)
			return -1;
		buf_truncate(&merging->path, before);
	}
	return 0;
}

/* Deletions that a whiteout above them stood for, and directories that stayed, left nothing on the shelf. */
static int restore_implied(const struct journal *journal)
{
	const struct workspace *workspace = journal->workspace;
	AUTO(cursor) upper = CURSOR(workspace->upper);
	vec_each(step, &journal->steps) {
		if (!S_ISDIR(step->ours.mode))
			continue;
		int parent = cursor_parent(&upper, step->path, true);
		if (parent < 0 || file_exists(parent, path_name(step->path)))
			continue;
		AUTO_FD int dir = dir_ensure(parent, path_name(step->path));
		if (dir < 0 || fchmod(dir, step->ours.mode & ALLPERMS) < 0)
			return -1;
	}
	return 0;
}

static int add_record(const struct journal *journal, struct baseline_draft *draft, const struct baseline *from)
{
	const struct change *step = changes_find(&journal->steps, from->path);
	struct base base = from->base;
	if (step && step->host_is_base && !step->conflict && step->host.ctime)
		base.was = step->host;
	return baseline_draft_add(draft, from->path, &base);
}

/* Joins the journal's baseline, if older is not -1, to the sandbox's. For a step's path the journal's counts. */
static int rewrite_baseline(const struct journal *journal, int older)
{
	int sandbox = journal->workspace->sandbox->dir;
	AUTO(baseline) current = { 0 };
	AUTO(baseline) old = { 0 };
	AUTO(baseline_draft) draft = { 0 };
	if (baseline_open(&current, sandbox) < 0 || baseline_draft_open(&draft, sandbox) < 0 ||
	    (older >= 0 && (baseline_open(&old, older) < 0 || baseline_share(older, sandbox, true) < 0)))
		return -1;

	while (current.path || old.path) {
		int order = !old.path ? -1 : !current.path ? 1 : path_compare(current.path, old.path);
		bool use_old = order > 0 || (order == 0 && changes_find(&journal->steps, old.path));
		if (add_record(journal, &draft, use_old ? &old : &current) < 0 ||
		    (order <= 0 && baseline_advance(&current) < 0) || (order >= 0 && baseline_advance(&old) < 0))
			return -1;
	}
	return baseline_draft_commit(&draft);
}

int shelf_take_back(const struct journal *journal, size_t *left, struct error *err)
{
	const struct workspace *workspace = journal->workspace;
	struct merging merging = { .journal = journal };
	AUTO_FD int shelf = dir_ensure(journal->dir, "upper");
	bool done = shelf >= 0 && rewrite_baseline(journal, journal->dir) == 0 &&
		    merge_directory(&merging, shelf, workspace->upper, 0) == 0 && restore_implied(journal) == 0;
	if (!done)
		error_set_errno(err, "cannot make the changes in %s pending again", workspace->sandbox->path);
	buf_free(&merging.path);
	*left = merging.left;
	return done ? 0 : -1;
}

int shelf_refresh_baseline(const struct journal *journal, struct error *err)
{
	if (rewrite_baseline(journal, -1) < 0)
		return fail_errno(err, "cannot write the baseline in %s", journal->workspace->sandbox->path);
	return 0;
}
