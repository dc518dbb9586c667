#include "state/relocate.h"

#include <errno.h>
#include <stdio.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/checksummed.h"
#include "state/history.h"
#include "state/kept.h"
#include "state/lock.h"
#include "state/reviews.h"
#include "state/served_mark.h"
#include "state/session.h"
#include "state/snapshots.h"

#define INDEX_BASES "index-bases"

struct move {
	const char *from;
	const char *to;
	const char *part;     /* the name of the part that lies over it; or NULL */
	const char *new_part; /* the name that it gets */
};

/* In a list of NUL-ended fields. */
static int rewrite_paths(int dir, const char *name, const char *from, const char *to)
{
	AUTO(strv) fields = { 0 };
	bool changed = false;
	if (file_read_list(dir, name, &fields) < 0)
		return errno == ENOENT ? 0 : -1;
	vec_each(field, &fields) {
		const char *rest =
			path_inside(to, from) && path_within(*field, to) ? NULL : path_below(*field, from);
		changed |= rest != NULL;
		if (rest)
			replace_text(field, path_join(to, rest));
	}
	/* A damaged one keeps the sum that shows it. */
	if (!changed || checksummed_check(dir, name) < 0)
		return 0;
	return checksummed_drop_sum(dir, name) < 0 ? -1 : file_replace_list(dir, name, &fields, true);
}

static int rewrite_records(const struct move *move, int dir)
{
	/* A git directory has taken its work tree along. */
	bool with_tree = move->part && text_ends_with(move->from, "/.git") && text_ends_with(move->to, "/.git");
	AUTO_FREE char *from = with_tree ? path_parent(move->from) : xstrdup(move->from);
	AUTO_FREE char *to = with_tree ? path_parent(move->to) : xstrdup(move->to);
	AUTO(strv) holders = { 0 };
	strv_add(&holders, ".");
	sandbox_dir_list_parts(dir, &holders);
	vec_each(holder, &holders)
		for (const char *const *name = ARGV("imports", "root", "journal/ledger", "undo/ledger"); *name;
		     name++) {
			AUTO_FREE char *path = path_join(*holder, *name);
			if (rewrite_paths(dir, path, from, to) < 0)
				return -1;
		}
	return 0;
}

/* Each is named for the path of a git directory that has an index in the layer. */
static int rename_index_bases(const struct move *move, int bases, int dir, const char *path, int depth)
{
	AUTO(strv) dirs = { 0 };
	AUTO(strv) files = { 0 };
	if (dir < 0 || depth == TREE_DEPTH_LIMIT || dir_list_apart(dir, &dirs, &files) < 0)
		return 0;
	if (strv_has(&files, "index")) {
		AUTO_FREE char *was = path_join(move->from, path);
		AUTO_FREE char *is = path_join(move->to, path);
		AUTO_FREE char *old = state_hash(ARGV(was));
		AUTO_FREE char *new = state_hash(ARGV(is));
		if (renameat(bases, old, bases, new) < 0 && errno != ENOENT)
			return -1;
	}
	vec_each(name, &dirs) {
		AUTO_FD int below = dir_open(dir, *name);
		AUTO_FREE char *child = path_join(path, *name);
		if (rename_index_bases(move, bases, below, child, depth + 1) < 0)
			return -1;
	}
	return 0;
}

/* The work trees beside the project stay where they are, and name their records by path. */
static int repair_work_trees(const struct move *move, int dir)
{
	AUTO(work_trees) trees = { 0 };
	kept_find_work_trees(dir, &trees);
	vec_each(tree, &trees) {
		const char *rest = tree->record ? path_below(tree->record, move->from) : NULL;
		if (!rest || (path_inside(move->to, move->from) && path_within(tree->record, move->to)))
			continue;
		AUTO_FREE char *line = xasprintf("gitdir: %s/%s\n", move->to, rest);
		AUTO_FD int top = kept_open(dir, tree->top);
		if (top < 0 || file_open_up(top, ".", S_IWUSR) < 0 ||
		    file_replace(top, ".git", line, strlen(line), true) < 0)
			return -1;
	}
	return 0;
}

static int relocate_members(const struct move *move, int dir)
{
	AUTO_FREE char *layer = path_join(move->part ? move->part : "", "upper");
	AUTO_FD int bases = dir_open(dir, INDEX_BASES);
	AUTO_FD int upper = bases >= 0 && dir_is_empty(bases) == 0 ? dir_walk(dir, layer, false) : -1;
	return rewrite_records(move, dir) < 0 || repair_work_trees(move, dir) < 0
		       ? -1
		       : rename_index_bases(move, bases, upper, "", 0);
}

static int relocate_contents(const struct move *move, const struct sandbox *sandbox)
{
	AUTO(strv) labels = { 0 };
	snapshots_list(sandbox->dir, &labels);
	vec_each(label, &labels) {
		AUTO_FREE char *path = path_join(SNAPSHOTS, *label);
		AUTO_FD int snapshot = dir_open(sandbox->dir, path);
		if (snapshot < 0 || relocate_members(move, snapshot) < 0 ||
		    (move->part && renameat(snapshot, move->part, snapshot, move->new_part) < 0 && errno != ENOENT))
			return -1;
	}
	return relocate_members(move, sandbox->dir);
}

/* A server knows its sandboxes by their paths, also between their runs. */
static int lock(struct sandbox *sandbox, struct error *err)
{
	if (sandbox_read_records(sandbox, err) < 0)
		return -1;
	if (served_mark_on(sandbox) == SERVED_MARK_HELD)
		return fail_as(err, EBUSY, "%s is being served", sandbox->label);
	if (sandbox_lock(sandbox, err) == 0)
		return 0;
	err->code = err->code ? err->code : EBUSY;
	return -1;
}

static void rewrite_fallbacks(const struct state *state, const char *from, const char *to)
{
	for (const char *const *kind = ARGV(RECORD_LAST_RUN, RECORD_LAST_REVIEW); *kind; kind++) {
		AUTO(strv) projects = { 0 };
		state_read_projects(state, *kind, &projects);
		vec_each(project, &projects) {
			if (!streq(*project, from))
				continue;
			replace_text(project, xstrdup(to));
			state_write_projects(state, *kind, &projects);
		}
	}
}

int relocate_sandbox(const struct state *state, const struct sandbox_list_entry *entry, const char *path,
		     struct error *err)
{
	const struct state named = { state->user, state->dir, entry->name };
	AUTO(sandbox) target = SANDBOX_INIT;
	AUTO(sandbox) sandbox = SANDBOX_INIT;
	if (sandbox_find(&target, &named, path, err) < 0 ||
	    sandbox_open(&sandbox, &named, entry->project, entry->directory, err) < 0 || lock(&sandbox, err) < 0)
		return -1;

	rewrite_fallbacks(&named, entry->project, path);
	history_move(&sandbox, &target);
	if (relocate_contents(&(struct move){ entry->project, path }, &sandbox) < 0 ||
	    sandbox_dir_set_project(sandbox.dir, path) < 0 ||
	    sessions_rename_member(&named, entry->directory, path_name(target.path)) < 0 ||
	    reviews_move(&sandbox, &target) < 0 ||
	    rename_to_vacant(state->dir, entry->directory, state->dir, path_name(target.path)) < 0 ||
	    dir_flush(state->dir) < 0)
		return fail_errno(err, "cannot move %s to %s", sandbox.path, target.path);
	return 0;
}

int relocate_part(struct sandbox *whole, const char *name, const struct sandbox *part, struct error *err)
{
	if (lock(whole, err) < 0)
		return -1;
	AUTO_FD int dir = dir_open(whole->dir, name);
	AUTO_FREE char *from = dir < 0 ? NULL : sandbox_recorded_project(dir);
	struct move move = { from, part->project, name, path_name(part->path) };
	int result = 0;
	if (!from || relocate_contents(&move, whole) < 0 || sandbox_dir_set_project(dir, part->project) < 0 ||
	    rename_to_vacant(whole->dir, name, whole->dir, move.new_part) < 0)
		result = fail_errno(err, "cannot move %s/%s to %s", whole->path, name, part->path);
	sandbox_unlock(whole);
	return result;
}
