#include "sync/git/behind_layer.h"

#include <sys/param.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/files/copy.h"
#include "sync/files/journal.h"
#include "sync/files/layer_fill.h"
#include "sync/files/layer_write.h"
#include "sync/files/textdiff.h"
#include "sync/git/behind_saves.h"
#include "sync/git/index_merge.h"

/* In the sandbox's directory: files on their way into the layer. */
#define SCRATCH "behind"

static const struct base marked = { .known = true, .behind = true };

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

static int fail_layer(const struct own_checkout *self)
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
		       ? fail_layer(self)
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
	if (baseline_records_write(&(struct baseline_records){ &(struct baseline_record){ path, marked }, 1 },
				   workspace->sandbox->dir) < 0 ||
	    (!has_text(workspace, path, &text) && layer_write_file(workspace, path, &text, 0644) < 0))
		return fail_layer(self);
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

/* Marks the bases of these sorted paths; or with NULL turns each mark into the one that lets the host's show. */
static int edit_marks(const struct sandbox *sandbox, const struct strv *paths)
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
		if (edit_marks(&layer->sandbox, NULL) < 0)
			return fail_layer(self);
	head_free(&position->left);
	head_free(&position->own);
	replace_text(&position->unsettled, NULL);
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

static bool is_covered(const struct project *project, const char *path)
{
	return layer_covers(project->files.sandbox.engine, project->files.workspace.upper, path);
}

/* Whether the sandbox has written the same as the host has, as it does if it merges the host's commit itself. */
static bool has_hosts_version(const struct project *project, const char *path)
{
	const struct workspace *workspace = &project->files.workspace;
	AUTO(cursor) upper = CURSOR(workspace->upper);
	AUTO(cursor) host = CURSOR(workspace->project);
	struct stat own;
	struct stat hosts;
	return is_covered(project, path) &&
	       layer_stat(workspace->sandbox->engine, cursor_parent(&upper, path, false), path_name(path), &own) >=
		       0 &&
	       file_status(cursor_parent(&host, path, false), path_name(path), &hosts) == 0 &&
	       same_type(own.st_mode, hosts.st_mode) &&
	       (!own.st_mode || content_same(content_entry(&upper, path, own.st_mode),
					     content_entry(&host, path, own.st_mode)) > 0);
}

/* Whether git inside took an entry from the host's new checkout. moved leads from the host's index to the old one.
 */
static bool is_from_host(const struct own_checkout *self, const struct index_diff *moved,
			 const struct index_diff_entry *entry)
{
	const struct index_diff_entry *hosts = index_diff_find(moved, entry->path);
	AUTO_FREE char *path = hosts && streq(hosts->old, entry->new) ? own_checkout_path(self, entry->path) : NULL;
	const struct change *change = path ? changes_find(&self->project->files.changes, path) : NULL;
	return path && (!change || change->host_is_base) && !has_hosts_version(self->project, path);
}

struct moved_edit {
	const struct change *change;
	struct buf content;
};

struct moved_edits {
	struct baseline_records records;
	VEC(struct moved_edit) files;
};

static void moved_edits_free(struct moved_edits *edits)
{
	baseline_records_free(&edits->records);
	vec_each(file, &edits->files)
		buf_free(&file->content);
	free(edits->files.items);
}

/* Moves an edit that was made to the host's new version over to the sandbox's own, if it can. */
static int take_host_out(const struct own_checkout *self, const struct change *change,
			 const struct index_diff_entry *own, struct moved_edits *edits)
{
	const struct workspace *workspace = &self->project->files.workspace;
	AUTO(cursor) upper = CURSOR(workspace->upper);
	AUTO(cursor) host = CURSOR(workspace->project);
	AUTO(buf) hosts = { 0 };
	AUTO(buf) edited = { 0 };
	AUTO(buf) original = { 0 };
	AUTO(buf) merged = { 0 };
	struct baseline_record record = { change->path };
	int result = import_records_base_of(workspace, &self->git, change->path, own, &record.base, self->err);
	if (result <= 0 || baseline_load_content(workspace->sandbox->dir, &record.base.digest, &original) < 0 ||
	    content_load(content_entry(&host, change->path, S_IFREG), &hosts) < 0 ||
	    content_load(content_entry(&upper, change->path, S_IFREG), &edited) < 0 || !content_is_text(&hosts) ||
	    !content_is_text(&edited))
		return MIN(result, 0);
	result = textdiff_merge(&hosts, &original, &edited, &merged, self->err);
	if (result <= 0)
		return result;
	vec_push(&edits->records, (struct baseline_record){ xstrdup(change->path), record.base });
	vec_push(&edits->files, (struct moved_edit){ change, merged });
	merged = (struct buf){ 0 };
	return 0;
}

static void find_mixed_commit(const struct own_checkout *self, const struct index_diff *moved,
			      const struct index_diff *committed)
{
	enum { LONGEST_CHECKOUT_SECONDS = 60 };
	struct position *position = &self->project->position;
	const struct change *log = repository_change(self->repository, self->checkout->dir, "logs/HEAD");
	if (position->mixed || !log ||
	    log->ours.mtime <
		    position_host_moved_at(&self->project->location) - LONGEST_CHECKOUT_SECONDS * 1000000000LL)
		return;
	vec_each(entry, committed)
		if (is_from_host(self, moved, entry))
			replace_text(&position->mixed, xstrdup(position->own.id));
}

/*
 * A running sandbox sees the host's new files for a moment before it gets its own back, and may have edited or
 * committed one. Fills moved. Returns 1 if it rewrote a file, else 0.
 */
static int settle(const struct own_checkout *self, struct index_diff *moved)
{
	const struct position *position = &self->project->position;
	AUTO(index_diff) committed = { 0 };
	if (index_diff_to_tree(&self->git, position->left.id, moved, self->err) < 0 ||
	    index_diff_commits(&self->git, position->left.id, position->own.id, &committed, self->err) < 0)
		return -1;
	if (self->checkout)
		find_mixed_commit(self, moved, &committed);

	AUTO(moved_edits) edits = { 0 };
	vec_each(entry, moved) {
		AUTO_FREE char *path = own_checkout_path(self, entry->path);
		const struct change *change = path ? changes_find(&self->project->files.changes, path) : NULL;
		if (!change || !change->host_is_base || change->behind || !S_ISREG(change->ours.mode) ||
		    !S_ISREG(change->host.mode) || index_diff_find(&committed, entry->path) ||
		    strv_has_sorted(&position->followed, path))
			continue;
		if (take_host_out(self, change, entry, &edits) < 0)
			return -1;
	}

	const struct workspace *workspace = &self->project->files.workspace;
	if (baseline_records_write(&edits.records, workspace->sandbox->dir) < 0)
		return fail_layer(self);
	vec_each(file, &edits.files)
		if (layer_write_file(workspace, file->change->path, &file->content,
				     file->change->ours.mode & ALLPERMS) < 0)
			return fail_layer(self);
	return edits.files.len > 0;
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
		if (!is_from_host(self, moved, entry))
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

/* Returns a descriptor of the directory, made anew, that stands for the project below the scratch directory. */
static int open_scratch(const struct project *project, const char *prefix, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO_FREE char *path = path_join(SCRATCH "/files", prefix);
	int dir = tree_remove(sandbox->dir, SCRATCH) < 0 ? -1 : dir_walk(sandbox->dir, path, true);
	return dir < 0 ? fail_errno(err, "cannot make room in %s", sandbox->path) : dir;
}

/*
 * The commit is one of the host's, since the host's filters run here, and would decrypt whatever a commit of the
 * sandbox's put in their way. It has an index of its own, which no sparse checkout narrows. Git LFS leaves a
 * pointer for what the host lacks.
 */
static int check_out(const struct own_checkout *self, const struct buf *names)
{
	const char *sandbox = self->project->files.sandbox.path;
	AUTO_FREE char *index = path_join(sandbox, SCRATCH "/index");
	AUTO_FREE char *destination = xasprintf("--prefix=%s/" SCRATCH "/files/", sandbox);
	AUTO(git) git = git_with(&self->git, "GIT_INDEX_FILE", index);
	git_set(&git, "GIT_CONFIG_PARAMETERS",
		"'core.splitindex'='false' 'core.sparsecheckout'='false' 'lfs.url'='file:///dev/null' "
		"'lfs.skipdownloaderrors'='true'");
	return git_run(&git, ARGV("read-tree", self->project->position.left.id), NULL, NULL, self->err) < 0
		       ? -1
		       : git_run(&git, ARGV("checkout-index", destination, "-z", "--stdin"), names, NULL,
				 self->err);
}

struct kept_files {
	struct strv covered;
	struct strv files;
	struct strv absent;
	struct buf names; /* of those files, as git has them */
};

static void kept_files_free(struct kept_files *kept)
{
	strv_free(&kept->covered);
	strv_free(&kept->files);
	strv_free(&kept->absent);
	buf_free(&kept->names);
}

static bool host_lacks(const struct project *project, const char *path)
{
	AUTO_FD int entry = open_beneath(project->files.workspace.project, path, O_PATH, 0);
	return entry < 0;
}

/* The difference leads from the host's version to the one that the sandbox has seen at a path that is not covered.
 */
static void add_kept(const struct own_checkout *self, const struct index_diff_entry *difference, bool is_wanted,
		     struct kept_files *kept)
{
	AUTO_FREE char *path = own_checkout_path(self, difference->path);
	bool is_submodule = text_after(difference->old, "160000") || text_after(difference->new, "160000");
	if (path && is_covered(self->project, path)) {
		strv_add(&kept->covered, path);
		return;
	}
	if (!path || !is_wanted || is_submodule ||
	    (*difference->new &&strv_has_sorted(&self->project->position.given, path)) ||
	    project_hides(self->project, &self->git, difference->path))
		return;
	strv_add(*difference->new ? &kept->files : &kept->absent, path);
	if (*difference->new)
		buf_add(&kept->names, difference->path, strlen(difference->path) + 1);
}

/* The host's index stands for its checkout, since a merge that has stopped at a conflict has moved no HEAD. */
static int list_kept(const struct own_checkout *self, const struct index_diff *staged, struct kept_files *kept)
{
	const struct position *position = &self->project->position;
	AUTO(index_diff) to_left = { 0 };
	AUTO(index_diff) to_own = { 0 };
	AUTO(index_diff) saves = { 0 };
	if (index_diff_to_tree(&self->git, position->left.id, &to_left, self->err) < 0 ||
	    index_diff_to_tree(&self->git, position->own.id, &to_own, self->err) < 0 ||
	    behind_saves_list(self, &saves) < 0)
		return -1;
	/* What the sandbox has committed or staged of the host's uncommitted work, it goes on seeing. */
	vec_each(difference, &to_left) {
		const struct index_diff_entry *own = index_diff_find(staged, difference->path);
		add_kept(self, difference,
			 index_diff_find(&to_own, difference->path) && !(own && streq(own->new, difference->old)),
			 kept);
	}
	vec_each(difference, &to_own)
		add_kept(self, difference, false, kept);
	vec_each(save, &saves)
		add_kept(self, save, !index_diff_find(&to_left, save->path), kept);
	strv_sort(&kept->covered);
	return 0;
}

static void note_given(struct project *project, const struct kept_files *kept)
{
	struct strv *given = &project->position.given;
	AUTO(strv) all = { 0 };
	strv_extend(&all, given);
	strv_extend(&all, &kept->files);
	strv_extend(&all, &kept->covered);
	strv_sort(&all);
	strv_free(given);
	vec_each(path, &all)
		if (!(given->len && streq(*vec_last(given), *path)) && host_lacks(project, *path))
			strv_add(given, *path);
}

/* Returns 1 if it added any. */
static int keep_files(const struct own_checkout *self, const struct index_diff *staged)
{
	const struct pending *files = &self->project->files;
	AUTO(kept_files) kept = { 0 };
	if (list_kept(self, staged, &kept) < 0)
		return -1;
	note_given(self->project, &kept);
	if (edit_marks(&files->sandbox, &kept.covered) < 0)
		return fail_layer(self);
	if (!kept.files.len && !kept.absent.len)
		return 0;

	AUTO_FD int source =
		open_scratch(self->project, path_below(files->sandbox.project, self->git.top), self->err);
	bool is_done = source >= 0 && (!kept.names.len || check_out(self, &kept.names) == 0) &&
		       layer_fill(&files->workspace, marked, source, &kept.files, &kept.absent, self->err) == 0;
	tree_remove(files->sandbox.dir, SCRATCH);
	return is_done ? 1 : -1;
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
	return layer_fill(&project_git_layer(project)->workspace, marked, -1, &(struct strv){ 0 }, &absent,
			  self->err);
}

int behind_layer_keep(const struct own_checkout *self)
{
	AUTO(index_diff) staged = { 0 };
	if (behind_layer_set_head(self, &self->project->position.own, false) < 0 || hide_operation(self) < 0)
		return -1;
	AUTO(index_diff) moved = { 0 };
	int has_new_edits = self->project->position.unsettled ? settle(self, &moved) : 0;
	int has_new_index = has_new_edits < 0 ? -1 : keep_index(self, &moved, &staged);
	int has_new_files = has_new_index < 0 ? -1 : keep_files(self, &staged);
	return has_new_files < 0 ? -1 : has_new_edits || has_new_index || has_new_files;
}

int behind_layer_keep_deletions(const struct own_checkout *self)
{
	const struct position *position = &self->project->position;
	const struct workspace *workspace = &self->project->files.workspace;
	AUTO(strv) deleted = { 0 };
	AUTO(index_diff) files = { 0 };
	AUTO(baseline_records) records = { 0 };
	vec_each(path, &position->given)
		if (!is_covered(self->project, *path) && !host_lacks(self->project, *path))
			strv_add(&deleted, *path);
	if (deleted.len && index_diff_commits(&self->git, NULL, position->left.id, &files, self->err) < 0)
		return -1;
	vec_each(entry, &files) {
		AUTO_FREE char *path = own_checkout_path(self, entry->path);
		struct base base;
		if (!path || !strv_has_sorted(&deleted, path))
			continue;
		int found = import_records_base_of(workspace, &self->git, path, entry, &base, self->err);
		if (found < 0)
			return -1;
		if (found)
			vec_push(&records, (struct baseline_record){ take_ptr(&path), base });
	}
	if (baseline_records_write(&records, workspace->sandbox->dir) < 0)
		return fail_layer(self);
	vec_each(record, &records)
		if (layer_write_whiteout(workspace, record->path) < 0)
			return fail_layer(self);
	return 0;
}

/* The sync has moved them to its journal, where they have to stay as they are for an undo. */
int behind_layer_keep_applied(const struct project *project, struct error *err)
{
	const struct pending *files = &project->files;
	bool keeps_all = position_is_on_another_branch(&project->position);
	AUTO(strv) kept = { 0 };
	AUTO_FD int saved = position_is_behind(&project->position)
				    ? dir_walk(files->sandbox.dir, JOURNAL_DONE "/upper", false)
				    : -1;
	AUTO_FD int scratch = saved < 0 ? -1 : open_scratch(project, "", err);
	if (scratch < 0)
		return saved < 0 ? 0 : -1;

	AUTO(cursor) from = CURSOR(saved);
	AUTO(cursor) to = CURSOR(scratch);
	vec_each(change, &files->changes) {
		struct stat status;
		if (!change->chosen || !(change->behind || (keeps_all && !change->ignored_by)) ||
		    change->internal ||
		    file_status(cursor_parent(&from, change->path, false), path_name(change->path), &status) < 0 ||
		    !(S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)))
			continue;
		struct copy_source source = { content_entry(&from, change->path, synced_mode(status.st_mode)),
					      .owner = files->workspace.owner };
		if (copy_entry(&source, cursor_parent(&to, change->path, true), path_name(change->path),
			       &(struct stat_data){ 0 }) < 0)
			return fail_errno(err, "the changes were applied, but the sandbox cannot keep its %s",
					  change->path);
		strv_add(&kept, change->path);
	}
	int result = layer_fill(&files->workspace, marked, scratch, &kept, &(struct strv){ 0 }, err);
	tree_remove(files->sandbox.dir, SCRATCH);
	return result;
}
