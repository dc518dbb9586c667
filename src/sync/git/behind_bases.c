#include "sync/git/behind_bases.h"

#include <errno.h>

#include "base/path.h"
#include "base/set.h"
#include "base/sys/tree.h"
#include "sync/files/baseline.h"
#include "sync/git/ref_transaction.h"
#include "sync/git/unlisted.h"

struct mover {
	const struct own_checkout *checkout;
	const struct workspace *workspace;
	const char *commit;
	struct baseline_records records;
	struct set seen; /* directories */
};

static void mover_free(struct mover *self)
{
	baseline_records_free(&self->records);
	set_free(&self->seen);
}

static void add(struct mover *self, const char *path, struct base base)
{
	base.known = base.behind = true;
	vec_push(&self->records, (struct baseline_record){ xstrdup(path), base });
}

static int own_entry(const struct workspace *workspace, const char *path, struct stat *status)
{
	AUTO(cursor) upper = CURSOR(workspace->upper);
	*status = (struct stat){ 0 };
	return layer_stat(workspace->sandbox->engine, cursor_parent(&upper, path, false), path_name(path), status);
}

/* A directory that came or went with the commit's files is no change either. */
static int add_directories(struct mover *self, const char *file)
{
	struct stat own;
	AUTO_FREE char *name = path_parent(file);
	AUTO_FREE char *path = *name ? own_checkout_path(self->checkout, name) : NULL;
	if (!path || !*path || set_find(&self->seen, name, (comparison_fn_t)strcmp))
		return 0;
	set_add(&self->seen, xstrdup(name), (comparison_fn_t)strcmp);

	int entry = own_entry(self->workspace, path, &own);
	AUTO_FD int host = dir_walk(self->workspace->project, path, false);
	AUTO_FREE char *in_commit = xasprintf("%s:%s", self->commit, name);
	AUTO_FREE char *id = NULL;
	if (entry == LAYER_WHITEOUT || (S_ISDIR(own.st_mode) && host < 0)) {
		if (git_resolve(&self->checkout->git, in_commit, &id, self->checkout->err) < 0)
			return -1;
		if (!id == (entry == LAYER_WHITEOUT))
			add(self, path, (struct base){ .stat.mode = id ? own.st_mode : 0 });
	}
	return add_directories(self, name);
}

/* For a file of the layer's that is as the commit has it, which spares a git for each. */
static int base_from_layer(const struct workspace *workspace, const char *path, const struct stat *own,
			   struct base *base)
{
	AUTO(cursor) upper = CURSOR(workspace->upper);
	AUTO(buf) content = { 0 };
	*base = (struct base){
		.stat = { .mode = own->st_mode, .size = own->st_size, .mtime = nanoseconds(own->st_mtim) }
	};
	if (content_load(content_entry(&upper, path, own->st_mode), &content) < 0)
		return errno == EFBIG;
	base->digest = content_digest(&content);
	return !content_is_text(&content) ||
	       baseline_keep_content(workspace->sandbox->dir, &content, &base->digest) == 0;
}

static int add_file(struct mover *self, const struct index_diff_entry *entry)
{
	const struct own_checkout *checkout = self->checkout;
	struct stat own;
	struct base base;
	AUTO_FREE char *path = own_checkout_path(checkout, entry->path);
	if (!path || layer_covers(self->workspace->sandbox->engine, self->workspace->upper, path) <= 0 ||
	    (own_entry(self->workspace, path, &own) == LAYER_PRESENT && S_ISDIR(own.st_mode) && !*entry->new))
		return 0;
	int found = has_contents(own.st_mode) &&
		    unlisted_file_is(self->workspace->upper, path, own.st_mode, entry->new) &&
		    base_from_layer(self->workspace, path, &own, &base);
	if (!found)
		found = import_records_base_of(self->workspace, &checkout->git, path, entry, &base, checkout->err);
	if (found > 0)
		add(self, path, base);
	return found < 0 ? -1 : add_directories(self, entry->path);
}

static int move_bases(const struct own_checkout *checkout, const char *from, const char *to)
{
	AUTO(mover) self = { checkout, &checkout->project->files.workspace, to };
	AUTO(index_diff) differences = { 0 };
	if (index_diff_commits(&checkout->git, from, to, &differences, checkout->err) < 0)
		return -1;
	vec_each(entry, &differences)
		if (add_file(&self, entry) < 0)
			return -1;
	return baseline_records_write(&self.records, self.workspace->sandbox->dir) < 0
		       ? baseline_fail(self.workspace->sandbox->path, checkout->err)
		       : 0;
}

/*
 * A commit that the user has dropped from the branch must not come back as one of the sandbox's. So it goes back
 * only after an undo, or when the sandbox has dropped that commit too.
 */
static int may_move_to(const struct own_checkout *self, const char *shared)
{
	const struct position *position = &self->project->position;
	int goes_back = git_contains(&self->git, position->left.id, shared, self->err);
	int has_left = goes_back > 0 ? git_contains(&self->git, position->own.id, position->left.id, self->err) : 0;
	if (goes_back <= 0 || has_left < 0)
		return goes_back ? -1 : 1;
	return has_left ? ref_transaction_was_reverted(&self->git, position->left.branch, self->err)
			: streq(shared, position->left_tip);
}

int behind_bases_follow(const struct own_checkout *self)
{
	struct position *position = &self->project->position;
	struct head *left = &position->left;
	AUTO_FREE char *shared = NULL;
	replace_text(&position->left_tip, position_read_branch(&self->project->location, left->branch));
	if (!position->left_tip || streq(position->left_tip, left->id) || !self->checkout ||
	    self->checkout->unfinished)
		return 0;
	if (git_ask(&self->git, ARGV("merge-base", position->left_tip, position->own.id), &shared, self->err) < 0)
		return -1;
	int moves = shared && !streq(shared, left->id) ? may_move_to(self, shared) : 0;
	if (moves <= 0 || move_bases(self, left->id, shared) < 0)
		return moves ? -1 : 0;
	if (same_text(left->branch, self->now.seen.branch))
		replace_text(&position->checked_out, xstrdup(shared));
	replace_text(&left->id, take_ptr(&shared));
	return 1;
}
