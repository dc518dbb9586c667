#include "sync/git/behind_settle.h"

#include <sys/param.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "sync/files/layer_write.h"
#include "sync/files/textdiff.h"

/* Whether the sandbox has written the same as the host has, as it does if it merges the host's commit itself. */
static bool has_hosts_version(const struct own_checkout *self, const char *path)
{
	const struct workspace *workspace = &self->project->files.workspace;
	AUTO(cursor) upper = CURSOR(workspace->upper);
	AUTO(cursor) host = CURSOR(workspace->project);
	struct stat own;
	struct stat hosts;
	return own_checkout_covers(self, path) &&
	       layer_stat(workspace->sandbox->engine, cursor_parent(&upper, path, false), path_name(path), &own) >=
		       0 &&
	       file_status(cursor_parent(&host, path, false), path_name(path), &hosts) == 0 &&
	       same_type(own.st_mode, hosts.st_mode) &&
	       (!own.st_mode || content_same(content_entry(&upper, path, own.st_mode),
					     content_entry(&host, path, own.st_mode)) > 0);
}

bool behind_settle_is_from_host(const struct own_checkout *self, const struct index_diff *moved,
				const struct index_diff_entry *entry)
{
	const struct index_diff_entry *hosts = index_diff_find(moved, entry->path);
	AUTO_FREE char *path = hosts && streq(hosts->old, entry->new) ? own_checkout_path(self, entry->path) : NULL;
	const struct change *change = path ? changes_find(&self->project->files.changes, path) : NULL;
	return path && (!change || change->host_is_base) && !has_hosts_version(self, path);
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
		if (behind_settle_is_from_host(self, moved, entry))
			replace_text(&position->mixed, xstrdup(position->own.id));
}

int behind_settle(const struct own_checkout *self, struct index_diff *moved)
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
		return own_checkout_fail(self);
	vec_each(file, &edits.files)
		if (layer_write_file(workspace, file->change->path, &file->content,
				     file->change->ours.mode & ALLPERMS) < 0)
			return own_checkout_fail(self);
	return edits.files.len > 0;
}
