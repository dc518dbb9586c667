#include "sync/git/discover.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/worktree_detect.h"
#include "sync/files/baseline.h"
#include "sync/files/pending.h"
#include "sync/git/gitconfig.h"
#include "sync/kept/worktrees.h"

static bool load(int root, const char *path, struct buf *text)
{
	AUTO(cursor) cursor = CURSOR(root);
	return content_load(content_entry(&cursor, path, S_IFREG), text) == 0;
}

static bool load_base(const struct pending *layer, const char *path, struct buf *text)
{
	AUTO(baseline) baseline = { 0 };
	struct base base;
	return baseline_open(&baseline, layer->sandbox.dir) == 0 && baseline_find(&baseline, path, &base) > 0 &&
	       base.known && baseline_load_content(layer->sandbox.dir, &base.digest, text) == 0;
}

/* Merges a conflicting git config key by key. Git appends to the file, so a merge by lines would conflict. */
static void merge_config(const struct pending *layer, struct change *change)
{
	AUTO(buf) base = { 0 };
	AUTO(buf) host = { 0 };
	AUTO(buf) ours = { 0 };
	AUTO(buf) merged = { 0 };
	if (!change->conflict || change->redacted || !S_ISREG(change->ours.mode) || !S_ISREG(change->host.mode) ||
	    !load_base(layer, change->path, &base) || !load(layer->workspace.project, change->path, &host) ||
	    !load(layer->workspace.upper, change->path, &ours) || !gitconfig_merge(&base, &host, &ours, &merged))
		return;
	change->conflict = false;
	change->merged = true;
	change->ours.mode = synced_mode(change->host.mode);
	change_set_content(change, &merged);
}

struct discovery {
	struct project *project;
	struct pending *layer;
	char *outermost; /* the git directory last found */
};

static bool host_has(const struct discovery *self, const char *dir, const char *name)
{
	AUTO_FREE char *path = path_join(dir, name);
	return file_exists(self->layer->workspace.project, path);
}

static bool sandbox_removed(const struct discovery *self, const char *dir, const char *name)
{
	AUTO_FREE char *path = path_join(dir, name);
	const struct change *change = changes_find(&self->layer->changes, path);
	return change && !change->ours.mode;
}

/* The host's .git directory that the path lies in or at, or NULL. */
static const char *outermost_gitdir(struct discovery *self, const char *path)
{
	if (self->layer == &self->project->git)
		return "";
	if (self->outermost && path_within(path, self->outermost))
		return self->outermost;
	AUTO_FREE char *padded = strstr(path, ".git") ? xasprintf("/%s/", path) : NULL;
	const char *name = padded ? strstr(padded, "/.git/") : NULL;
	AUTO_FREE char *dir = name ? xstrndup(path, (size_t)(name - padded) + strlen(".git")) : NULL;
	AUTO_FD int real = dir ? dir_walk(self->layer->workspace.project, dir, false) : -1;
	if (real < 0 || !file_exists(real, "HEAD") || !file_exists(real, "objects") || !file_exists(real, "refs"))
		return NULL;
	replace_text(&self->outermost, take_ptr(&dir));
	return self->outermost;
}

/* The work tree of a git directory if the sandbox shows it, for the caller to free; else NULL. */
static char *shown_work_tree(const struct discovery *self, const char *dir)
{
	const struct project *project = self->project;
	AUTO_FREE char *real = path_join(self->layer->sandbox.project, dir);
	AUTO_FREE char *top = gitdir_location_work_tree(real);
	bool shown =
		top && (path_within(top, project->files.sandbox.project) || same_text(top, project->location.top));
	return shown ? take_ptr(&top) : NULL;
}

/* If dir is the record of a work tree that the sandbox made and no sync brings, its top, to be freed; or NULL. */
static char *outside_work_tree(const struct discovery *self, const char *dir)
{
	AUTO_FREE char *real = path_join(self->layer->sandbox.project, dir);
	AUTO_FD int own = dir_walk(self->layer->workspace.upper, dir, false);
	AUTO_FREE char *top = work_tree_named_by(own, real);
	AUTO_FREE char *shown = top && host_has(self, dir, "HEAD") ? shown_work_tree(self, dir) : NULL;
	return !top || shown || worktrees_is_synced(self->project, top) ? NULL : take_ptr(&top);
}

static bool is_outside(const struct discovery *self, const char *dir)
{
	AUTO_FREE char *top = outside_work_tree(self, dir);
	return top;
}

/* The next git directory inside dir on the way to path: a submodule's, or a linked work tree's. Or NULL. */
static char *inner_gitdir(const struct discovery *self, const char *dir, const char *path)
{
	const char *rest = path_below(path, dir);
	if (!text_after(rest, "modules/") && !text_after(rest, "worktrees/"))
		return NULL;
	for (const char *end = strchrnul(rest, '/'); *end;) {
		end = strchrnul(end + 1, '/');
		AUTO_FREE char *inner = xstrndup(path, (size_t)(end - path));
		if ((host_has(self, inner, "HEAD") &&
		     (host_has(self, inner, "objects") || host_has(self, inner, "commondir"))) ||
		    (text_after(rest, "worktrees/") && is_outside(self, inner)))
			return take_ptr(&inner);
	}
	return NULL;
}

static void add_checkout(const struct discovery *self, struct repository *repository, const char *dir, bool is_new)
{
	AUTO_FREE char *real = path_join(self->layer->sandbox.project, dir);
	AUTO_FREE char *top = is_new ? NULL : shown_work_tree(self, dir);
	AUTO_FREE char *outside = is_new ? outside_work_tree(self, dir) : NULL;
	char *kept_at = outside ? worktrees_locate(self->project, real, outside) : NULL;
	if (is_new || (top && !sandbox_removed(self, dir, "HEAD")))
		vec_push(&repository->checkouts, (struct checkout){ .dir = xstrdup(dir),
								    .git = git_at(real, top),
								    .sandbox_only = is_new,
								    .kept_at = kept_at,
								    .vanished = outside && !kept_at });
}

static void add_linked_checkouts(const struct discovery *self, struct repository *repository, int root, bool is_new)
{
	AUTO(strv) names = { 0 };
	AUTO_FREE char *parent = path_join(repository->dir, "worktrees");
	AUTO_FD int all = dir_walk(root, parent, false);
	if (all < 0 || dir_list(all, &names) < 0)
		return;
	vec_each(name, &names) {
		AUTO_FREE char *dir = path_join(parent, *name);
		const struct change *head = repository_change(repository, dir, "HEAD");
		if (is_new ? (head && !head->host.mode) || is_outside(self, dir) : host_has(self, dir, "HEAD"))
			add_checkout(self, repository, dir, is_new);
	}
}

static struct repository *repository_at(const struct discovery *self, const char *dir)
{
	struct repositories *all = &self->project->repositories;
	vec_each_reverse(known, all)
		if (known->layer == self->layer && streq(known->dir, dir))
			return known;

	AUTO_FREE char *real = path_join(self->layer->sandbox.project, dir);
	vec_push(all, (struct repository){ .layer = self->layer, .dir = xstrdup(dir), .git = git_at(real, NULL) });
	struct repository *repository = vec_last(all);
	add_checkout(self, repository, dir, false);
	add_linked_checkouts(self, repository, self->layer->workspace.project, false);
	add_linked_checkouts(self, repository, self->layer->workspace.upper, true);
	return repository;
}

static bool ends_operation(const struct discovery *self, const char *dir)
{
	for (const char *const *mark = gitdir_operation_marks; *mark; mark++)
		if (sandbox_removed(self, dir, *mark))
			return true;
	return false;
}

/* own is common itself, or the directory of a linked work tree. */
static void classify(const struct discovery *self, struct change *change, const char *common, const char *own)
{
	bool linked = !streq(own, common);
	AUTO_FREE char *top = linked ? shown_work_tree(self, own) : NULL;
	/* Git inside may prune the record of a work tree that it cannot see. That is ignored. */
	enum gitdir_role role = linked && !top ? ROLE_TEMPORARY : gitdir_role(path_below(change->path, own));
	if (role != ROLE_TEMPORARY && linked && sandbox_removed(self, own, "HEAD"))
		return;

	/* If the sandbox finished a merge or rebase that the host began, the host must lose its files too. */
	bool ends = (role == ROLE_OPERATION || role == ROLE_OPERATION_DATA) && !change->ours.mode &&
		    ends_operation(self, own);
	change->internal = role != ROLE_FILE && !ends;
	if (role == ROLE_FILE && gitdir_is_config(path_below(change->path, own)))
		merge_config(self->layer, change);
	repository_at(self, common)->roles |= 1U << role;
}

static void examine(struct discovery *self, struct change *change)
{
	const char *outermost = outermost_gitdir(self, change->path);
	if (!outermost)
		return;
	AUTO_FREE char *common = xstrdup(outermost);
	AUTO_FREE char *own = xstrdup(outermost);
	for (char *inner;
	     !sandbox_removed(self, common, "HEAD") && (inner = inner_gitdir(self, own, change->path));) {
		replace_text(&own, inner);
		if (host_has(self, own, "HEAD") && !host_has(self, own, "commondir"))
			replace_text(&common, xstrdup(own));
	}
	if (sandbox_removed(self, common, "HEAD"))
		change->held = "it deletes a repository and its history";
	else
		classify(self, change, common, own);
}

/* A new directory is internal if everything in it is. A deleted one is internal if anything in it is. */
static void classify_directory(const struct changes *changes, struct change *change)
{
	struct change *end = changes_skip_below(changes, change);
	size_t internal = 0;
	for (struct change *below = change + 1; below < end; below++) {
		below->internal &= !change_removes_directory(change) || change->internal ||
				   !streq(path_name(change->path), "info");
		internal += below->internal;
	}
	if (change_removes_directory(change))
		change->internal |= internal > 0;
	else if (end > change + 1)
		change->internal = internal == (size_t)(end - change - 1);
}

void discover_repositories(struct project *project, struct pending *layer)
{
	struct discovery self = { project, layer, NULL };
	vec_each(change, &layer->changes)
		examine(&self, change);
	vec_each(repository, &project->repositories)
		for (size_t i = repository->layer == layer ? layer->changes.len : 0; i > 0; i--) {
			struct change *change = &layer->changes.items[i - 1];
			if ((S_ISDIR(change->ours.mode) || S_ISDIR(change->host.mode)) &&
			    path_inside(change->path, repository->dir))
				classify_directory(&layer->changes, change);
		}
	free(self.outermost);
}
