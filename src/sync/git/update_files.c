#include "sync/git/update_files.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "sync/files/baseline.h"
#include "sync/files/layer_write.h"
#include "sync/git/blobs.h"
#include "sync/git/unlisted.h"

static struct stat_data host_version(const struct workspace *workspace, const char *path)
{
	struct stat status = { 0 };
	AUTO(cursor) host = CURSOR(workspace->project);
	file_status(cursor_parent(&host, path, false), path_name(path), &status);
	return status.st_mode ? stat_data_of(&status) : (struct stat_data){ 0 };
}

static bool host_has(const struct workspace *workspace, const char *path, const char *side)
{
	return unlisted_file_is(workspace->project, path, host_version(workspace, path).mode, side);
}

static bool sandbox_has(const struct workspace *workspace, const char *path, const char *side)
{
	struct stat own = { 0 };
	AUTO(cursor) upper = CURSOR(workspace->upper);
	if (layer_covers(workspace->sandbox->engine, workspace->upper, path) <= 0)
		return host_has(workspace, path, side);
	layer_stat(workspace->sandbox->engine, cursor_parent(&upper, path, false), path_name(path), &own);
	return unlisted_file_is(workspace->upper, path, own.st_mode, side);
}

static bool is_plain(const char *side)
{
	return !*side || S_ISREG((mode_t)strtoul(side, NULL, 8));
}

static int list_rebased(struct update_files *self, const struct rebase *rebase)
{
	const struct own_checkout *checkout = self->checkout;
	const struct position *position = &checkout->project->position;
	const struct workspace *workspace = &checkout->project->files.workspace;
	const char *own = checkout->checkout->ours.id;
	AUTO(index_diff) changed = { 0 };
	AUTO(index_diff) before = { 0 };
	AUTO(index_diff) after = { 0 };
	if (index_diff_commits(&rebase->git, own, rebase->tip, &changed, checkout->err) < 0 ||
	    index_diff_commits(&rebase->git, position->left.id, own, &before, checkout->err) < 0 ||
	    index_diff_commits(&rebase->git, checkout->now.seen.id, rebase->tip, &after, checkout->err) < 0)
		return -1;
	vec_each(entry, &changed) {
		const struct index_diff_entry *replayed = index_diff_find(&after, entry->path);
		const char *hosts = replayed ? replayed->old : entry->new;
		AUTO_FREE char *path = own_checkout_path(checkout, entry->path);
		if (path && (replayed || index_diff_find(&before, entry->path)) && is_plain(entry->new) &&
		    !project_hides(checkout->project, &checkout->git, entry->path) &&
		    sandbox_has(workspace, path, entry->old) && host_has(workspace, path, hosts))
			index_diff_add(&self->rebased, path, hosts, entry->new);
	}
	index_diff_sort(&self->rebased);
	return 0;
}

int update_files_plan(struct update_files *self, const struct rebase *rebase, char **obstacle)
{
	if (list_rebased(self, rebase) < 0)
		return -1;
	vec_each(change, &self->checkout->project->files.changes)
		if (change->behind && change->conflict && !change->internal &&
		    !index_diff_find(&self->rebased, change->path))
			set_reason_once(obstacle, "its change to %s conflicts with the host's", change->path);
	return 0;
}

static int read_base(const struct workspace *workspace, const char *path, const struct stat_data *seen,
		     struct base *base)
{
	AUTO(cursor) host = CURSOR(workspace->project);
	AUTO(buf) content = { 0 };
	struct stat status;
	struct dir_entry entry = content_entry(&host, path, seen->mode);
	if (content_load(entry, &content) < 0 || fstatat(entry.dir, entry.name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	/* If the host has saved the file since the review merged it, the earlier base is still a true one. */
	if (nanoseconds(status.st_ctim) != seen->ctime)
		return 0;
	*base = (struct base){ .known = true, .stat = *seen, .digest = content_digest(&content) };
	return content_is_text(&content) &&
			       baseline_keep_content(workspace->sandbox->dir, &content, &base->digest) < 0
		       ? -1
		       : 1;
}

/* Without content, the file is deleted. */
static int put_file(const struct workspace *workspace, const char *path, const struct stat_data *host,
		    const struct buf *content, mode_t mode, struct baseline_records *records)
{
	struct base base = { .known = true };
	int found = has_contents(host->mode) ? read_base(workspace, path, host, &base) : 1;
	if (found > 0)
		vec_push(records, (struct baseline_record){ xstrdup(path), base });
	if (found < 0 && errno != EFBIG)
		return -1;
	return content ? layer_write_file(workspace, path, content, mode & ALLPERMS)
		       : layer_write_whiteout(workspace, path);
}

/* A blob is taken as it is stored, since the host's filters are not for what the sandbox has committed. */
static int put_rebased(const struct own_checkout *checkout, const struct git *git,
		       const struct index_diff_entry *entry, struct baseline_records *records)
{
	const struct workspace *workspace = &checkout->project->files.workspace;
	struct stat_data host = host_version(workspace, entry->path);
	AUTO(cursor) upper = CURSOR(workspace->upper);
	AUTO(blob_reader) reader = { git };
	AUTO(blob) blob = { 0 };
	bool needs_file = *entry->new && !streq(entry->old, entry->new);
	if (needs_file) {
		blob_reader_request(&reader, refs_value_of(entry->new));
		if (blob_reader_next(&reader, &blob, checkout->err) < 0)
			return -1;
		if (!blob.is_loaded)
			return 0;
	}
	int dir = needs_file ? -1 : cursor_parent(&upper, entry->path, false);
	if ((dir >= 0 && layer_remove(workspace->sandbox->engine, dir, path_name(entry->path)) < 0) ||
	    (!streq(entry->old, entry->new) &&
	     put_file(workspace, entry->path, &host, needs_file ? &blob.bytes : NULL,
		      (mode_t)strtoul(entry->new, NULL, 8), records) < 0))
		return fail_errno(checkout->err, "cannot update %s in %s", entry->path, workspace->sandbox->path);
	return 0;
}

/* The bases come last: with one of them, the old file would seem to revert the host's commits. */
int update_files_write(const struct update_files *self, const struct rebase *rebase)
{
	const struct pending *files = &self->checkout->project->files;
	struct error *err = self->checkout->err;
	AUTO(baseline_records) merged = { 0 };
	AUTO(baseline_records) rebased = { 0 };
	vec_each(change, &files->changes)
		if (change->behind && change->merged && change->content && !change->internal && !change->redacted &&
		    put_file(&files->workspace, change->path, &change->host, change->content, change->ours.mode,
			     &merged) < 0)
			return fail_errno(err, "cannot update %s in %s", change->path, files->sandbox.path);
	vec_each(entry, &self->rebased)
		if (!sandbox_has(&files->workspace, entry->path, entry->new) &&
		    put_rebased(self->checkout, &rebase->git, entry, &rebased) < 0)
			return -1;
	if (baseline_records_write(&merged, files->sandbox.dir) < 0 ||
	    baseline_records_write(&rebased, files->sandbox.dir) < 0)
		return fail_errno(err, "cannot write the baseline in %s", files->sandbox.path);
	return 0;
}

void update_files_free(struct update_files *self)
{
	index_diff_free(&self->rebased);
}
