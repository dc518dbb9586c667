#include "sync/git/update.h"

#include "base/path.h"
#include "base/text.h"
#include "sync/git/behind_layer.h"
#include "sync/git/index_merge.h"
#include "sync/git/rebase.h"
#include "sync/git/reflog.h"
#include "sync/git/update_files.h"

/* The sandbox goes to the host's branch, unless it has switched to another by itself. */
static const char *choose_branch(const struct own_checkout *self)
{
	const struct position *position = &self->project->position;
	const char *own = position->own.branch;
	return own && !same_text(own, position->left.branch) ? own : self->now.seen.branch;
}

static void find_obstacle(const struct own_checkout *self, struct update *update)
{
	const char *branch = update->head.branch;
	if (self->now.operation)
		set_reason_once(&update->obstacle, "the host is in the middle of %s, to finish or abort first",
				self->now.operation);
	if (!self->now.seen.id)
		set_reason_once(&update->obstacle, "the host's branch has no commit yet");
	if (!self->checkout)
		return;
	if (self->repository->problem)
		set_reason_once(&update->obstacle, "its repository cannot be read: %s", self->repository->problem);
	if (self->checkout->unfinished)
		set_reason_once(&update->obstacle, "%s is unfinished in the sandbox", self->checkout->unfinished);
	if (branch && !same_text(branch, self->project->position.own.branch) &&
	    repository_find_update(self->repository, branch))
		set_reason_once(&update->obstacle, "the sandbox has changed %s too; sync that first",
				refs_short_name(branch));
}

static int write_index(const struct own_checkout *self, const struct rebase *rebase)
{
	AUTO(index_diff) staged = { 0 };
	AUTO(git) git = git_at(self->git.dir, self->git.top);
	strv_extend(&git.variables, &rebase->git.variables);
	if (index_diff_commits(&git, self->now.seen.id, rebase->tree, &staged, self->err) < 0)
		return -1;
	vec_each(entry, &self->checkout->intended)
		index_diff_add(&staged, entry->path, entry->old, entry->new);
	return index_merge_rebuild(self->project, self->repository->layer, &git, NULL, &staged, self->err);
}

/* From now on the branch counts as changed from the host's present value. */
static int rebase_branch(const struct own_checkout *self, const char *branch)
{
	const struct repository *repository = self->repository;
	AUTO(strv) bases = { 0 };
	vec_each(item, &repository->refs.bases) {
		AUTO_FREE char *name = refs_name_of(*item);
		if (!streq(name, branch))
			strv_add(&bases, *item);
	}
	strv_take(&bases, xasprintf("%s %s", branch, self->now.seen.id));
	strv_sort(&bases);
	return ref_bases_save(&bases, repository->layer->sandbox.dir, repository->dir) < 0
		       ? fail_errno(self->err, "cannot write the bases of refs in %s",
				    repository->layer->sandbox.path)
		       : 0;
}

/* The old branch goes once the new one is written, and HEAD's log goes on leading to its commits. */
static int move_head(const struct own_checkout *self, const struct head *head)
{
	const char *old = self->project->position.own.branch;
	if ((project_has_git_file(self->project, "logs/HEAD") &&
	     reflog_append_from_host(self->repository, self->checkout, head->id, self->err) < 0) ||
	    (head->branch && same_text(head->branch, self->now.seen.branch) &&
	     rebase_branch(self, head->branch) < 0) ||
	    behind_layer_set_head(self, head, true) < 0)
		return -1;
	return same_text(old, head->branch) ? 0 : behind_layer_drop_branch(self, old);
}

int update_project(struct project *project, struct update *update, struct error *err)
{
	AUTO(own_checkout) self = own_checkout_find(project, err);
	AUTO(rebase) rebase = { 0 };
	const char *onto = self.now.seen.id;
	head_set(&update->head, choose_branch(&self), onto);
	find_obstacle(&self, update);
	if (!self.checkout || !self.checkout->ours.id)
		set_reason_once(&update->obstacle, "its HEAD names no commit");
	if (update->obstacle)
		return 0;
	if (rebase_run(&rebase, self.repository, self.checkout, project->position.left.id, onto, err) < 0)
		return -1;
	update->obstacle = take_ptr(&rebase.conflict);
	AUTO(update_files) files = { &self };
	if (!update->obstacle && update_files_plan(&files, &rebase, &update->obstacle) < 0)
		return -1;
	update->is_conflict = update->obstacle;
	/* That would put the commits of the host's other branch on the sandbox's, or keep an accidental revert. */
	update->can_rebase = same_text(update->head.branch, project->position.own.branch) &&
			     !(rebase.work && rebase.work->actual_parent);
	if (update->obstacle)
		return 0;

	update->commits = rebase.commits;
	head_set(&update->head, update->head.branch, rebase.tip);
	replace_text(&project->position.mixed, NULL);
	if (rebase_keep_objects(&rebase, self.repository, onto, err) < 0 ||
	    update_files_write(&files, &rebase) < 0 || write_index(&self, &rebase) < 0 ||
	    move_head(&self, &update->head) < 0)
		return -1;
	return behind_layer_release(&self);
}

void update_free(struct update *update)
{
	head_free(&update->head);
	free(update->obstacle);
}
