#include "sync/git/behind_files.h"

#include <unistd.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "sync/files/copy.h"
#include "sync/files/journal.h"
#include "sync/files/layer_fill.h"
#include "sync/files/layer_write.h"
#include "sync/git/behind_saves.h"
#include "sync/git/blobs.h"

/* In the sandbox's directory: files on their way into the layer. */
#define SCRATCH "behind"

/* Returns a descriptor of the directory, made anew, that stands for the project below the scratch directory. */
static int open_scratch(const struct project *project, const char *prefix, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO_FREE char *path = path_join(SCRATCH "/files", prefix);
	int dir = tree_remove(sandbox->dir, SCRATCH) < 0 ? -1 : dir_walk(sandbox->dir, path, true);
	return dir < 0 ? fail_errno(err, "cannot make room in %s", sandbox->path) : dir;
}

/*
 * The commit is one that the host has had checked out, since the host's filters run here, and would decrypt
 * whatever a commit of the sandbox's put in their way. It has an index of its own, which no sparse checkout
 * narrows. Git LFS leaves a pointer for what the host lacks.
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
	return git_run(&git, ARGV("read-tree", self->project->position.checked_out), NULL, NULL, self->err) < 0
		       ? -1
		       : git_run(&git, ARGV("checkout-index", destination, "-z", "--stdin"), names, NULL,
				 self->err);
}

struct kept_files {
	struct strv covered;
	struct strv files;
	struct strv absent;
	struct buf names;         /* of those files, as git has them */
	struct index_diff landed; /* from the commit that was checked out to the one that the sandbox stays on */
	struct index_diff blobs;  /* of the files, those that differ there, in place of a name */
};

static void kept_files_free(struct kept_files *kept)
{
	strv_free(&kept->covered);
	strv_free(&kept->files);
	strv_free(&kept->absent);
	buf_free(&kept->names);
	index_diff_free(&kept->landed);
	index_diff_free(&kept->blobs);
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
	if (path && own_checkout_covers(self, path)) {
		strv_add(&kept->covered, path);
		return;
	}
	if (!path || !is_wanted || is_submodule || project_hides(self->project, &self->git, difference->path))
		return;
	if (!*difference->new) {
		strv_add(&kept->absent, path);
		return;
	}
	if (strv_has_sorted(&self->project->position.given, path))
		return;
	strv_add(&kept->files, path);
	const struct index_diff_entry *landed = index_diff_find(&kept->landed, difference->path);
	if (landed && *landed->new)
		index_diff_add(&kept->blobs, path, "", landed->new);
	else if (!landed)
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
	    index_diff_commits(&self->git, position->checked_out, position->left.id, &kept->landed, self->err) <
		    0 ||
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

/* As they are stored, with no filter. One that is too large to load is left out. */
static int write_blobs(const struct own_checkout *self, const struct index_diff *blobs, int scratch)
{
	AUTO(blob_reader) reader = { &self->git };
	AUTO(cursor) to = CURSOR(scratch);
	vec_each(entry, blobs)
		blob_reader_request(&reader, refs_value_of(entry->new));
	vec_each(entry, blobs) {
		AUTO(blob) blob = { 0 };
		if (blob_reader_next(&reader, &blob, self->err) < 0)
			return -1;
		struct copy_source source = { .source.mode = (mode_t)strtoul(entry->new, NULL, 8),
					      .content = &blob.bytes,
					      .owner = self->project->files.workspace.owner };
		const char *name = path_name(entry->path);
		int dir = cursor_parent(&to, entry->path, true);
		if (blob.is_loaded &&
		    (S_ISLNK(source.source.mode) ? symlinkat(buf_text(&blob.bytes), dir, name)
						 : copy_entry(&source, dir, name, &(struct stat_data){ 0 })) < 0)
			return own_checkout_fail(self);
	}
	return 0;
}

static void note_given(struct project *project, const struct kept_files *kept)
{
	struct strv *given = &project->position.given;
	AUTO(strv) all = { 0 };
	strv_extend(&all, given);
	strv_extend(&all, &kept->files);
	strv_extend(&all, &kept->covered);
	strv_sort_unique(&all);
	strv_free(given);
	vec_each(path, &all)
		if (host_lacks(project, *path))
			strv_add(given, *path);
}

int behind_files_keep(const struct own_checkout *self, const struct index_diff *staged)
{
	const struct pending *files = &self->project->files;
	AUTO(kept_files) kept = { 0 };
	if (list_kept(self, staged, &kept) < 0)
		return -1;
	note_given(self->project, &kept);
	if (behind_layer_mark(&files->sandbox, &kept.covered) < 0)
		return own_checkout_fail(self);
	if (!kept.files.len && !kept.absent.len)
		return 0;

	AUTO_FD int source =
		open_scratch(self->project, path_below(files->sandbox.project, self->git.top), self->err);
	bool is_done =
		source >= 0 && (!kept.names.len || check_out(self, &kept.names) == 0) &&
		write_blobs(self, &kept.blobs, source) == 0 &&
		layer_fill(&files->workspace, BASE_BEHIND, source, &kept.files, &kept.absent, self->err) == 0;
	tree_remove(files->sandbox.dir, SCRATCH);
	return is_done ? 1 : -1;
}

int behind_files_keep_deletions(const struct own_checkout *self)
{
	const struct position *position = &self->project->position;
	const struct workspace *workspace = &self->project->files.workspace;
	AUTO(strv) deleted = { 0 };
	AUTO(index_diff) files = { 0 };
	AUTO(baseline_records) records = { 0 };
	vec_each(path, &position->given)
		if (!own_checkout_covers(self, *path) && !host_lacks(self->project, *path))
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
		return own_checkout_fail(self);
	vec_each(record, &records)
		if (layer_write_whiteout(workspace, record->path) < 0)
			return own_checkout_fail(self);
	return 0;
}

/* The sync has moved them to its journal, where they have to stay as they are for an undo. */
int behind_files_keep_applied(const struct project *project, struct error *err)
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
	int result = layer_fill(&files->workspace, BASE_BEHIND, scratch, &kept, &(struct strv){ 0 }, err);
	tree_remove(files->sandbox.dir, SCRATCH);
	return result;
}
