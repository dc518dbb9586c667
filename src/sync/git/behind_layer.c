#include "sync/git/behind_layer.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/files/layer_fill.h"
#include "sync/files/layer_write.h"
#include "sync/git/behind_files.h"
#include "sync/git/behind_settle.h"
#include "sync/git/index_merge.h"

struct own_checkout own_checkout_find(struct project *project, struct error *err)
{
	const struct gitdir_location *location = &project->location;
	struct own_checkout self = { project, .git = git_at(location->own, location->top), .err = err };
	position_look(&self.now, location);
	vec_each(repository, &project->repositories)
		vec_each(checkout, &repository->checkouts) {
			if (checkout->sandbox_only || !streq(checkout->git.dir, location->own))
				continue;
			self.repository = repository;
			self.checkout = checkout;
			strv_extend(&self.git.variables, &checkout->git.variables);
		}
	return self;
}

void own_checkout_free(struct own_checkout *self)
{
	git_free(&self->git);
	position_free(&self->now);
}

int own_checkout_fail(const struct own_checkout *self)
{
	return fail_errno(self->err, "cannot write to the layer in %s", self->project->files.sandbox.path);
}

bool behind_layer_has_head(const struct project *project)
{
	AUTO(baseline) baseline = { 0 };
	AUTO_FREE char *path = project_git_path(project, project->location.own, "HEAD");
	struct base base;
	return path && baseline_open(&baseline, project_git_layer(project)->sandbox.dir) == 0 &&
	       baseline_find(&baseline, path, &base) > 0 && base.behind;
}

static int drop_git_file(const struct own_checkout *self, const char *dir, const char *name)
{
	const struct pending *layer = project_git_layer(self->project);
	AUTO_FREE char *path = project_git_path(self->project, dir, name);
	AUTO(cursor) upper = CURSOR(layer->workspace.upper);
	return cursor_parent(&upper, path, false) >= 0 &&
			       layer_remove(layer->sandbox.engine, upper.dir, path_name(path)) < 0
		       ? own_checkout_fail(self)
		       : 0;
}

int behind_layer_drop_own(const struct own_checkout *self, const char *name)
{
	return drop_git_file(self, self->project->location.own, name);
}

int behind_layer_drop_branch(const struct own_checkout *self, const char *branch)
{
	const char *common = self->project->location.common;
	AUTO_FREE char *log = branch ? path_join("logs", branch) : NULL;
	return branch && (drop_git_file(self, common, branch) < 0 || drop_git_file(self, common, log) < 0) ? -1 : 0;
}

static bool has_text(const struct workspace *workspace, const char *path, const struct buf *text)
{
	AUTO(cursor) upper = CURSOR(workspace->upper);
	AUTO(buf) present = { 0 };
	return content_load(content_entry(&upper, path, S_IFREG), &present) == 0 && buf_equal(&present, text);
}

/* Its base is no version at all, so that a review reads the file whenever it differs from the host's. */
static int write_ref(const struct own_checkout *self, const char *dir, const char *name, const char *value)
{
	const struct workspace *workspace = &project_git_layer(self->project)->workspace;
	AUTO_FREE char *path = project_git_path(self->project, dir, name);
	AUTO_FREE char *line = refs_format_loose(value);
	const struct buf text = { line, strlen(line) };
	if (baseline_records_write(&(struct baseline_records){ &(struct baseline_record){ path, BASE_BEHIND }, 1 },
				   workspace->sandbox->dir) < 0 ||
	    (!has_text(workspace, path, &text) && layer_write_file(workspace, path, &text, 0644) < 0))
		return own_checkout_fail(self);
	return 0;
}

int behind_layer_set_head(const struct own_checkout *self, const struct head *head, bool follows)
{
	const struct gitdir_location *location = &self->project->location;
	bool is_hosts = follows && head_is_same(head, &self->now.seen);
	bool on_hosts_branch = follows && head->branch && same_text(head->branch, self->now.seen.branch);
	AUTO_FREE char *value = head->branch ? xasprintf("@%s", head->branch) : xstrdup(head->id);
	if (head->branch && (is_hosts ? behind_layer_drop_branch(self, head->branch)
				      : write_ref(self, location->common, head->branch, head->id)) < 0)
		return -1;
	return is_hosts || on_hosts_branch ? behind_layer_drop_own(self, "HEAD")
					   : write_ref(self, location->own, "HEAD", value);
}

int behind_layer_mark(const struct sandbox *sandbox, const struct strv *paths)
{
	AUTO(baseline) old = { 0 };
	AUTO(baseline_draft) draft = baseline_draft_of(&old, sandbox->dir);
	if (sandbox->dir < 0 || baseline_open(&old, sandbox->dir) < 0)
		return sandbox->dir < 0 ? 0 : -1;
	while (old.path) {
		struct base base = old.base;
		bool is_file = !S_ISDIR(base.stat.mode);
		base.synced |= !paths && base.behind && is_file && base.known;
		base.behind =
			paths && (base.behind || (is_file && !base.from_head && strv_has_sorted(paths, old.path)));
		if (baseline_draft_add(&draft, old.path, &base) < 0 || baseline_advance(&old) < 0)
			return -1;
	}
	return baseline_draft_differs(&draft) ? baseline_draft_commit(&draft) : 0;
}

int behind_layer_release(const struct own_checkout *self)
{
	struct position *position = &self->project->position;
	project_each_layer(layer, self->project)
		if (behind_layer_mark(&layer->sandbox, NULL) < 0)
			return own_checkout_fail(self);
	head_free(&position->left);
	head_free(&position->own);
	replace_text(&position->unsettled, NULL);
	replace_text(&position->checked_out, NULL);
	replace_text(&position->left_tip, NULL);
	strv_free(&position->followed);
	strv_free(&position->given);
	position_take_seen(position, &self->now);
	return position_save(position, &self->project->files.sandbox, self->err);
}

char *own_checkout_path(const struct own_checkout *self, const char *path)
{
	return checkout_project_path(&(struct checkout){ .git = self->git }, self->project->files.sandbox.project,
				     path);
}

bool own_checkout_covers(const struct own_checkout *self, const char *path)
{
	const struct project *project = self->project;
	return layer_covers(project->files.sandbox.engine, project->files.workspace.upper, path);
}

/* Fills staged with what the sandbox has staged of its own. Returns 1 if its index had more, else 0. */
static int keep_index(const struct own_checkout *self, const struct index_diff *moved, struct index_diff *staged)
{
	const struct position *position = &self->project->position;
	const struct checkout *checkout = self->checkout;
	AUTO(index_diff) all = { 0 };
	if (checkout && checkout->tree &&
	    index_diff_commits(&self->git, position->own.id, checkout->tree, &all, self->err) < 0)
		return -1;
	vec_each(entry, &all)
		if (!behind_settle_is_from_host(self, moved, entry))
			index_diff_add(staged, entry->path, entry->old, entry->new);
	bool was_mixed = staged->len < all.len;
	if (!was_mixed && project_has_git_file(self->project, "index"))
		return 0;
	for (size_t i = 0; checkout && i < checkout->intended.len; i++)
		index_diff_add(staged, checkout->intended.items[i].path, "", checkout->intended.items[i].new);
	index_diff_sort(staged);
	return index_merge_rebuild(self->project, project_git_layer(self->project), &self->git, position->own.id,
				   staged, self->err) < 0
		       ? -1
		       : was_mixed;
}

/* Git inside would take the host's unfinished merge for its own, and the next commit would conclude it. */
static int hide_operation(const struct own_checkout *self)
{
	const struct project *project = self->project;
	AUTO(strv) names = { 0 };
	AUTO(strv) absent = { 0 };
	AUTO_FD int dir = dir_open(AT_FDCWD, project->location.own);
	if (dir < 0 || dir_list(dir, &names) < 0)
		return fail_errno(self->err, "cannot read %s", project->location.own);
	vec_each(name, &names)
		if ((gitdir_role(*name) == ROLE_OPERATION || gitdir_role(*name) == ROLE_OPERATION_DATA) &&
		    !project_has_git_file(project, *name))
			strv_take(&absent, project_git_path(project, project->location.own, *name));
	return layer_fill(&project_git_layer(project)->workspace, BASE_BEHIND, -1, &(struct strv){ 0 }, &absent,
			  self->err);
}

int behind_layer_keep(const struct own_checkout *self)
{
	AUTO(index_diff) staged = { 0 };
	if (behind_layer_set_head(self, &self->project->position.own, false) < 0 || hide_operation(self) < 0)
		return -1;
	AUTO(index_diff) moved = { 0 };
	int has_new_edits = self->project->position.unsettled ? behind_settle(self, &moved) : 0;
	int has_new_index = has_new_edits < 0 ? -1 : keep_index(self, &moved, &staged);
	int has_new_files = has_new_index < 0 ? -1 : behind_files_keep(self, &staged);
	return has_new_files < 0 ? -1 : has_new_edits || has_new_index || has_new_files;
}
