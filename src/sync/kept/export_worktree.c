#include "sync/kept/export_worktree.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/kept.h"
#include "sync/git/create_as_owner.h"
#include "sync/git/objects.h"
#include "sync/git/ref_transaction.h"
#include "sync/kept/worktrees.h"

static int write_line(int dir, const char *name, const char *prefix, const char *value)
{
	AUTO_FREE char *line = xasprintf("%s%s\n", prefix, value);
	AUTO_FD int file = file_remove(dir, name) < 0 ? -1 : create_as_owner_file(dir, name, O_EXCL);
	return file < 0 ? -1 : write_all(file, line, strlen(line));
}

/* Sets *dir to a new record. Its name differs from the sandbox's own, since the overlay would mix the two. */
static int write_record(const struct repository *repository, const struct checkout *checkout, char **dir)
{
	for (unsigned number = 1; !*dir; number++) {
		AUTO_FREE char *name = xasprintf("%s%u", checkout->dir, number);
		const struct workspace *workspace = &repository->layer->workspace;
		if (!file_exists(workspace->project, name) && !file_exists(workspace->upper, name))
			*dir = path_join(repository->layer->sandbox.project, name);
	}
	AUTO_FREE char *entry = path_join(checkout->kept_at, ".git");
	AUTO_FD int root = dir_open(AT_FDCWD, repository->git.dir);
	AUTO_FD int record = root < 0 ? -1 : create_as_owner_directory(root, path_below(*dir, repository->git.dir));
	if (record < 0 || write_line(record, "commondir", "", "../..") < 0 ||
	    write_line(record, "gitdir", "", entry) < 0)
		return -1;
	AUTO_FD int table = repository->refs.uses_reftable ? create_as_owner_directory(record, "reftable") : -1;
	if (repository->refs.uses_reftable && table < 0)
		return -1;
	return write_line(record, "HEAD", "ref: ", "refs/heads/unborn"); /* until git sets it */
}

/* Returns 1 if the host's branch is, or now is, where the work tree has it, and is free to be checked out. */
static int update_branch(const struct repository *repository, const struct head *ours, struct error *err)
{
	AUTO(ref_transaction) transaction = { 0 };
	AUTO_FREE char *user = NULL;
	const struct ref_update *update = ours->branch ? repository_head_update(repository, ours) : NULL;
	if (!ours->branch || !text_after(ours->branch, "refs/heads/") ||
	    (update && (update->blocked || update->refused)))
		return 0;
	if (git_ask(&repository->git, ARGV("for-each-ref", "--format=%(worktreepath)", ours->branch), &user, err) <
	    0)
		return -1;
	if (user && *user)
		return 0;
	if (update)
		ref_transaction_add(&transaction, TRANSACTION_IDLE_BRANCH, &repository->git, update->ref,
				    update->old, update->new);
	return ref_transaction_apply(&transaction, err) < 0 ? -1 : 1;
}

/* The copy is at top for now. Sets *dir to its record. */
static int make_record(const struct repository *repository, const struct checkout *checkout, const char *top,
		       char **dir, struct error *err)
{
	const struct head *ours = &checkout->ours;
	int on_branch = update_branch(repository, ours, err);
	if (on_branch < 0)
		return -1;
	if (!on_branch && !ours->id)
		return fail(err, "its HEAD is garbled");
	if (write_record(repository, checkout, dir) < 0)
		return fail_errno(err, "cannot write %s", *dir);
	if (ours->branch && !on_branch)
		report_note(repository->layer->workspace.report,
			    "%s is on a detached HEAD, since the host's %s cannot follow", checkout->kept_at,
			    refs_short_name(ours->branch));

	AUTO(git) git = git_at(*dir, top);
	const char *tree = checkout->tree ? checkout->tree : ours->id;
	if (git_run(&git,
		    on_branch ? ARGV("symbolic-ref", "HEAD", ours->branch)
			      : ARGV("update-ref", "--no-deref", "HEAD", ours->id),
		    NULL, NULL, err) < 0 ||
	    (tree && git_run(&git, ARGV("read-tree", tree), NULL, NULL, err) < 0))
		return -1;
	return index_apply(&git, &checkout->intended, err);
}

/* Adds a work tree that a record of the host's points back at, as after a run in the mode write. */
static void add_with_host_record(struct exported_worktrees *exported, const struct project *project,
				 const struct work_tree *tree)
{
	AUTO_FD int record =
		worktrees_is_project_record(project, tree->record) ? dir_open(AT_FDCWD, tree->record) : -1;
	AUTO_FREE char *top = work_tree_named_by(record, tree->record);
	vec_each(known, exported)
		if (streq(known->top, tree->top))
			return;
	if (same_text(top, tree->top))
		vec_push(exported, (struct exported_worktree){ take_ptr(&top), work_tree_common(tree->record),
							       xstrdup(tree->record) });
}

void export_worktree_list(const struct project *project, const char *path, struct exported_worktrees *exported)
{
	vec_each(repository, &project->repositories)
		vec_each(checkout, &repository->checkouts)
			if (checkout->kept_at &&
			    (path_within(checkout->kept_at, path) || path_within(path, checkout->kept_at)))
				vec_push(exported, (struct exported_worktree){ xstrdup(checkout->kept_at),
									       xstrdup(repository->git.dir), NULL,
									       repository, checkout });

	AUTO(work_trees) trees = { 0 };
	kept_find_work_trees(sandbox_original(&project->files.sandbox)->dir, &trees);
	vec_each(tree, &trees)
		if (path_within(tree->top, path) || path_within(path, tree->top))
			add_with_host_record(exported, project, tree);
}

int export_worktree_objects(const struct project *project, const struct exported_worktrees *exported,
			    const char *path, struct error *err)
{
	vec_each(tree, exported) {
		struct repository *repository = tree->repository;
		if (!repository || !path_within(tree->top, path))
			continue;
		if (!repository->problem && objects_install(project, repository, err) < 0)
			return -1;
		if (!repository->problem)
			continue;
		error_set(err, "%s was not copied, since git's state in the sandbox cannot be read: %s", path,
			  repository->problem);
		return fail_advice(err, "mend that in a run, or name the paths inside it");
	}
	return 0;
}

int export_worktree_register(struct exported_worktree *tree, int copy, const char *copy_path, struct error *err)
{
	if (tree->checkout && make_record(tree->repository, tree->checkout, copy_path, &tree->record, err) < 0)
		return fail_context(err, "cannot make %s a work tree on the host", tree->top);
	if (write_line(copy, ".git", "gitdir: ", tree->record) < 0)
		return fail_errno(err, "cannot write %s/.git", tree->top);
	return 0;
}

void export_worktree_roll_back(const struct exported_worktrees *exported)
{
	vec_each(tree, exported)
		if (tree->checkout && tree->record)
			tree_remove(AT_FDCWD, tree->record);
}

void exported_worktrees_free(struct exported_worktrees *exported)
{
	vec_each(tree, exported) {
		free(tree->top);
		free(tree->common);
		free(tree->record);
	}
	free(exported->items);
}
