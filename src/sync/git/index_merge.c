#include "sync/git/index_merge.h"

#include <errno.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/dirty_ignore.h"
#include "sync/files/layer_write.h"
#include "sync/review.h"

#define BASES "index-bases"
#define DRAFT BASES "/draft"

static char *base_path(const struct sandbox *sandbox, const char *gitdir)
{
	AUTO_FREE char *hash = state_hash(ARGV(gitdir));
	return xasprintf("%s/" BASES "/%s", sandbox->path, hash);
}

static bool starts_from(const struct index_diff *differences, const struct index_diff_entry *wanted)
{
	const struct index_diff_entry *found = index_diff_find(differences, wanted->path);
	return found && streq(found->old, wanted->old);
}

static void add_staged(const struct project *project, struct checkout *checkout,
		       const struct index_diff_entry *entry)
{
	AUTO_FREE char *path = checkout_project_path(checkout, project->files.sandbox.project, entry->path);
	if (!path)
		return;
	index_diff_add(&checkout->staged, entry->path, entry->old, entry->new);
	const struct index_diff_entry *committed = index_diff_find(&checkout->committed, entry->path);
	if (!changes_find(&project->files.changes, path) && !(committed && streq(committed->new, entry->new)))
		strv_add(&checkout->staged_only, path);
}

int index_merge_diff_base(const struct project *project, const struct checkout *checkout, const char *tree,
			  struct index_diff *out, struct error *err)
{
	AUTO_FREE char *base = base_path(&project->files.sandbox, checkout->git.dir);
	AUTO(git) earlier = git_with(&checkout->git, "GIT_INDEX_FILE", base);
	if (!file_exists(AT_FDCWD, base))
		return 0;
	return index_diff_to_tree(&earlier, tree, out, err) < 0 ? -1 : 1;
}

/* Adds the git add -N entries that are neither in the host's index nor in the base. */
static int find_intended(const struct project *project, struct checkout *checkout, struct error *err)
{
	AUTO(strv) known = { 0 };
	AUTO_FREE char *base = base_path(&project->files.sandbox, checkout->git.dir);
	AUTO(git) earlier = git_with(&checkout->git, "GIT_INDEX_FILE", base);
	if (checkout->intended.len &&
	    (git_list(&checkout->git, ARGV("ls-files", "-z"), NULL, '\0', &known, err) < 0 ||
	     git_list(&earlier, ARGV("ls-files", "-z"), NULL, '\0', &known, err) < 0))
		return -1;
	strv_sort(&known);
	vec_each(entry, &checkout->intended)
		if (!strv_has_sorted(&known, entry->path))
			add_staged(project, checkout, entry);
	index_diff_sort(&checkout->staged);
	return 0;
}

/* The commit that the sandbox's index rests on, if the host has got that from the sandbox; or NULL. */
static const char *merged_commit(const struct project *project, const struct checkout *checkout)
{
	const char *tip = checkout->last_logged ? checkout->last_logged : checkout->ours.id;
	if (checkout->is_behind && head_is_same(&checkout->ours, &project->position.left))
		return checkout->ours.id;
	return !checkout->moves && import_records_is_merged(&project->imports, tip) ? tip : NULL;
}

int index_merge_find_staged(const struct project *project, const struct repository *repository,
			    struct checkout *checkout, struct error *err)
{
	AUTO(index_diff) from_host = { 0 };
	AUTO(index_diff) from_base = { 0 };
	AUTO(index_diff) from_merged = { 0 };
	AUTO(index_diff) imported = { 0 };
	const char *tree = checkout->tree ? checkout->tree : checkout->moves ? checkout->ours.id : NULL;
	if (!tree || index_diff_to_tree(&checkout->git, tree, &from_host, err) < 0)
		return tree ? -1 : 0;

	int has_base = checkout->tree && from_host.len
			       ? index_merge_diff_base(project, checkout, tree, &from_base, err)
			       : 0;
	const char *merged = merged_commit(project, checkout);
	if (has_base < 0 ||
	    (merged && (index_diff_commits(&checkout->git, merged, tree, &from_merged, err) < 0 ||
			import_records_list_merged(&project->imports, &checkout->git, &imported, err) < 0)))
		return -1;
	bool all_ours =
		checkout->tree && !has_base && repository_change(repository, checkout->dir, "index")->host_is_base;
	vec_each(entry, &from_host) {
		/* What a merged commit holds is not staged work, whatever the user made of it in the merge. */
		if (merged && !index_diff_find(&from_merged, entry->path))
			continue;
		/* An entry that was staged on top of such a commit does not rest on the base. */
		bool on_base =
			!index_diff_find(&imported, entry->path) && (all_ours || starts_from(&from_base, entry));
		if (on_base || starts_from(&checkout->committed, entry) ||
		    ((all_ours || index_diff_find(&from_base, entry->path)) && starts_from(&from_merged, entry)))
			add_staged(project, checkout, entry);
		else if (index_diff_find(&checkout->committed, entry->path))
			set_reason_once(&checkout->blocked, "the host has staged a change of its own to %s",
					entry->path);
	}
	if (!checkout->blocked)
		return find_intended(project, checkout, err);
	index_diff_free(&checkout->staged);
	strv_free(&checkout->staged_only);
	return 0;
}

/* The copy keeps the mtime, by which git knows which entries' stat data it cannot trust. */
static int copy_index(const struct sandbox *sandbox, int index, const char *path)
{
	struct stat status;
	AUTO_FD int dir = dir_ensure(sandbox->dir, BASES);
	AUTO_FD int copy = dir < 0 || flock(dir, LOCK_EX) < 0
				   ? -1
				   : openat(dir, "copy", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	if (copy < 0 || fstat(index, &status) < 0 || file_copy_data(index, copy) < 0 ||
	    futimens(copy, (struct timespec[]){ status.st_atim, status.st_mtim }) < 0)
		return -1;
	return renameat(dir, "copy", AT_FDCWD, path);
}

int index_merge_keep_base(const struct project *project, const char *gitdir, int index, struct error *err)
{
	AUTO_FREE char *base = base_path(&project->files.sandbox, gitdir);
	return file_exists(AT_FDCWD, base) ? 0 : index_merge_set_base(&project->files.sandbox, gitdir, index, err);
}

int index_merge_set_base(const struct sandbox *sandbox, const char *gitdir, int index, struct error *err)
{
	AUTO_FREE char *base = base_path(sandbox, gitdir);
	if (index >= 0 && copy_index(sandbox, index, base) < 0)
		return fail_errno(err, "cannot keep a copy of git's index in %s", sandbox->path);
	return 0;
}

int index_merge_open_base(const struct sandbox *sandbox, const char *gitdir)
{
	AUTO_FREE char *base = base_path(sandbox, gitdir);
	return file_open_regular(AT_FDCWD, base);
}

static bool starts_from_head(const struct project *project, const char *gitdir)
{
	return dirty_ignore_is_wanted(project) && same_text(gitdir, project->location.own);
}

bool index_merge_is_stale(const struct project *project, const char *gitdir)
{
	AUTO_FREE char *base_name = base_path(&project->files.sandbox, gitdir);
	AUTO_FREE char *host_name = path_join(gitdir, "index");
	AUTO_FD int base = file_open_regular(AT_FDCWD, base_name);
	AUTO_FD int host = file_open_regular(AT_FDCWD, host_name);
	return host >= 0 && (base < 0 || starts_from_head(project, gitdir) || file_same_data(base, host) != 1);
}

bool index_merge_has_bases(const struct project *project)
{
	AUTO_FD int dir = dir_open(project->files.sandbox.dir, BASES);
	return dir >= 0 && dir_is_empty(dir) == 0;
}

static bool is_needed(const struct project *project, const char *name)
{
	vec_each(repository, &project->repositories)
		vec_each(checkout, &repository->checkouts) {
			AUTO_FREE char *base = base_path(&project->files.sandbox, checkout->git.dir);
			AUTO_FREE char *index = path_join(checkout->dir, "index");
			if (streq(path_name(base), name) && file_exists(repository->layer->workspace.upper, index))
				return true;
		}
	return false;
}

void index_merge_drop_bases(const struct project *project)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int dir = dir_open(project->files.sandbox.dir, BASES);
	if (dir < 0 || dir_list(dir, &names) < 0)
		return;
	vec_each(name, &names)
		if (!is_needed(project, *name))
			file_remove(dir, *name);
}

static int mark_skip_worktree(const struct project *project, const struct git *git, struct error *err)
{
	AUTO(strv) tracked = { 0 };
	AUTO(buf) unseen = { 0 };
	if (path_within(git->top, project->files.sandbox.project) && !project->files.sandbox.hidden.len)
		return 0;
	if (git_list(git, ARGV("ls-files", "-z", "-t"), NULL, '\0', &tracked, err) < 0)
		return -1;
	vec_each(line, &tracked) {
		const char *name = text_after(*line, "H ");
		AUTO_FREE char *path = name ? path_join(git->top, name) : NULL;
		bool visible = !path || path_within(path, project->files.sandbox.project);
		for (size_t i = 0; !visible && project->siblings && i < project->siblings->len; i++)
			visible = path_within(path, project->siblings->items[i]);
		if (!visible || (name && project_hides(project, git, name)))
			buf_add(&unseen, name, strlen(name) + 1);
	}
	return git_run(git, ARGV("update-index", "-z", "--skip-worktree", "--stdin"), &unseen, NULL, err);
}

int index_merge_draft(const struct project *project, const struct git *git, struct git *drafting, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO_FREE char *host = path_join(git->dir, "index");
	AUTO_FREE char *draft = path_join(sandbox->path, DRAFT);
	AUTO_FD int index = file_open_regular(AT_FDCWD, host);
	if (index < 0 && errno != ENOENT)
		return fail_errno(err, "cannot read %s", host);
	AUTO_FD int dir = dir_ensure(sandbox->dir, BASES);
	if (dir < 0 || file_remove(sandbox->dir, DRAFT ".lock") < 0 ||
	    (index < 0 ? file_remove(sandbox->dir, DRAFT) : copy_index(&project->files.sandbox, index, draft)) < 0)
		return fail_errno(err, "cannot copy git's index to %s", sandbox->path);

	/* A split index would put its other half into the host's git directory. */
	*drafting = git_with(git, "GIT_INDEX_FILE", draft);
	git_set(drafting, "GIT_CONFIG_PARAMETERS", "'core.splitindex'='false'");
	return starts_from_head(project, git->dir)
		       ? git_run(drafting, ARGV("read-tree", "--reset", "HEAD"), NULL, NULL, err)
		       : 0;
}

int index_merge_rebuild(const struct project *project, const struct pending *layer, const struct git *git,
			const char *commit, const struct index_diff *staged, struct error *err)
{
	AUTO_FREE char *host = path_join(git->dir, "index");
	AUTO_FREE char *draft = path_join(project->files.sandbox.path, DRAFT);
	AUTO(git) drafting = { 0 };
	if (!file_exists(AT_FDCWD, host))
		return 0;
	if (index_merge_draft(project, git, &drafting, err) < 0 ||
	    (commit && git_run(&drafting, ARGV("read-tree", "--reset", commit), NULL, NULL, err) < 0))
		return -1;

	/* Git replaces the index by a rename, so this descriptor keeps the present version. */
	AUTO_FD int start = file_open_regular(AT_FDCWD, draft);
	if (index_apply(&drafting, staged, err) < 0 || mark_skip_worktree(project, &drafting, err) < 0)
		return -1;
	AUTO_FD int dir = layer_write_directory(&layer->workspace, path_below(git->dir, layer->sandbox.project));
	AUTO_FREE char *base = base_path(&project->files.sandbox, git->dir);
	/* A first index without its base would seem to unstage the host's work. */
	bool is_first = !file_exists(dir, "index");
	if (dir < 0 || (is_first && copy_index(&project->files.sandbox, start, base) < 0) ||
	    renameat(AT_FDCWD, draft, dir, "index") < 0 ||
	    (!is_first && copy_index(&project->files.sandbox, start, base) < 0))
		return fail_errno(err, "cannot write git's index in %s", layer->sandbox.path);
	return 0;
}

/* Lists what the sandbox has staged, from the entry that it would otherwise have. */
static int list_own(const struct project *project, const struct checkout *checkout, struct index_diff *out,
		    struct error *err)
{
	AUTO(index_diff) from_base = { 0 };
	AUTO(index_diff) from_head = { 0 };
	int has_base = index_merge_diff_base(project, checkout, checkout->tree, &from_base, err);
	if (has_base < 0 ||
	    (!has_base && index_diff_to_tree(&checkout->git, checkout->tree, &from_base, err) < 0) ||
	    (checkout->moves &&
	     index_diff_commits(&checkout->git, checkout->ours.id, checkout->tree, &from_head, err) < 0))
		return -1;
	vec_each(entry, checkout->moves ? &from_head : &from_base) {
		const struct index_diff_entry *own = index_diff_find(&checkout->committed, entry->path)
							     ? entry
							     : index_diff_find(&from_base, entry->path);
		if (own)
			index_diff_add(out, own->path, own->old, own->new);
	}
	return 0;
}

/* The host's git never reads the sandbox's index, so a new one is made from its tree. The base stays. */
static int draft_content(const struct project *project, const struct checkout *checkout,
			 const struct index_diff *edits, struct change *index, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO(git) drafting = { 0 };
	AUTO(buf) content = { 0 };
	if (index_merge_draft(project, &checkout->git, &drafting, err) < 0 ||
	    git_run(&drafting, ARGV("read-tree", "--reset", checkout->tree), NULL, NULL, err) < 0 ||
	    index_apply(&drafting, edits, err) < 0 || mark_skip_worktree(project, &drafting, err) < 0)
		return -1;
	if (file_read(sandbox->dir, DRAFT, (size_t)-1, &content) < 0 || file_remove(sandbox->dir, DRAFT) < 0)
		return fail_errno(err, "cannot make git's index in %s", sandbox->path);
	change_set_content(index, &content);
	return 0;
}

static bool is_discarded(const struct project *project, const struct checkout *checkout, const char *name)
{
	const struct change *change = checkout_change(checkout, &project->files, name);
	if (change)
		return change->chosen;
	AUTO_FREE char *path = checkout_project_path(checkout, project->files.sandbox.project, name);
	return path && !project->policy->interactive && !review_leaves_out(project, path, false);
}

int index_merge_discard(const struct project *project, const struct repository *repository,
			struct checkout *checkout, struct error *err)
{
	AUTO(index_diff) own = { 0 };
	AUTO(index_diff) edits = { 0 };
	AUTO_FREE char *path = path_join(checkout->dir, "index");
	struct change *index = changes_find(&repository->layer->changes, path);
	if (!index || !checkout->tree || checkout->sandbox_only || checkout->unfinished)
		return 0;
	if (list_own(project, checkout, &own, err) < 0)
		return -1;
	vec_each(entry, &own)
		if (is_discarded(project, checkout, entry->path))
			index_diff_add(&edits, entry->path, entry->new, entry->old);
	checkout->unstaged = edits.len;
	vec_each(entry, &checkout->intended)
		if (is_discarded(project, checkout, entry->path))
			checkout->unstaged = true;
		else
			index_diff_add(&edits, entry->path, entry->old, entry->new);
	index->chosen = index->partial = checkout->unstaged;
	return checkout->unstaged && !project->policy->dry_run
		       ? draft_content(project, checkout, &edits, index, err)
		       : 0;
}
