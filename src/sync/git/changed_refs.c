#include "sync/git/changed_refs.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/files/layer_write.h"
#include "sync/git/repository.h"

/* The layer's files of one repository. */
struct layer_refs {
	enum engine engine;
	int dir;
	struct strv loose;
	struct strv packed;
	struct strv stash;
};

static void layer_refs_free(struct layer_refs *layer)
{
	close_fd(&layer->dir);
	strv_free(&layer->loose);
	strv_free(&layer->packed);
	strv_free(&layer->stash);
}

/* For a ref with no base: whether the files that keep it show that only the sandbox has written it. */
static bool only_sandbox_wrote(const struct repository *repository, const char *name)
{
	const struct change *change = repository_change(repository, repository->dir, name);
	if (!change && refs_find(&repository->refs.host.loose, name))
		return false;
	if (!change)
		change = repository_change(repository, repository->dir, "packed-refs");
	if (!change)
		change = repository_change(repository, repository->dir, "reftable/tables.list");
	return change && change->host_is_base;
}

bool changed_refs_host_is_unchanged(const struct repository *repository, const char *name, const char *value)
{
	if (repository_stays_on(repository, name) && same_text(repository->position->left.branch, name))
		return same_text(repository->position->left.id, value);
	int unchanged = ref_bases_is_unchanged(&repository->refs.bases, name, value);
	return unchanged < 0 ? only_sandbox_wrote(repository, name) : unchanged;
}

/* Whether git inside copied a value that the host had only just replaced, and that the overlay still showed. */
static bool was_stale(const struct changed_refs *refs, const struct layer_refs *layer, const char *file,
		      const char *name, const char *value)
{
	struct stat status;
	return ref_bases_had_recently(&refs->bases, name, value, 0) &&
	       file_status(layer->dir, file, &status) == 0 &&
	       ref_bases_had_recently(&refs->bases, name, value, status.st_mtime);
}

/*
 * Finds the refs that the sandbox made or moved. A packed value counts even behind a loose one that the host has
 * written since. A value that the host has had is a copy, unless the sandbox reset an unchanged ref to it.
 */
static void find_moved(struct repository *repository, const struct layer_refs *layer)
{
	struct changed_refs *refs = &repository->refs;
	AUTO(strv) ours = { 0 };
	refs_overlay(&layer->loose, &layer->packed, &ours);
	vec_each(item, &ours) {
		AUTO_FREE char *name = refs_name_of(*item);
		const char *host = refs_lookup(&refs->host.all, name);
		if (streq(name, STASH_REF) || same_text(host, refs_value_of(*item)))
			continue;
		AUTO_FREE char *log = path_join("logs", name);
		if (!refs_find(&layer->loose, name) &&
		    was_stale(refs, layer, "packed-refs", name, refs_value_of(*item)) &&
		    !file_exists(layer->dir, log))
			continue;
		if (!ref_bases_have(&refs->bases, name, refs_value_of(*item)) ||
		    repository_stays_on(repository, name) ||
		    (refs_find(&layer->loose, name) && changed_refs_host_is_unchanged(repository, name, host)))
			strv_add(&refs->own, *item);
	}
}

static void find_deleted(struct repository *repository, const struct layer_refs *layer)
{
	struct changed_refs *refs = &repository->refs;
	bool has_packed = layer_covers(layer->engine, layer->dir, "packed-refs");
	vec_each(item, &refs->host.all) {
		AUTO_FREE char *name = refs_name_of(*item);
		if (streq(name, STASH_REF) || refs_find(&layer->loose, name) ||
		    refs_find(has_packed ? &layer->packed : &refs->host.packed, name) ||
		    (refs_find(&refs->host.loose, name) && !layer_covers(layer->engine, layer->dir, name)))
			continue;
		if (changed_refs_host_is_unchanged(repository, name, refs_value_of(*item)))
			strv_take(&refs->own, xasprintf("%s " REF_DELETED, name));
	}
}

static void find_stashes(struct changed_refs *refs, const struct layer_refs *layer)
{
	AUTO_FREE char *top = NULL;
	strv_extend(&refs->stash, &refs->host.stash);
	vec_each(entry, &layer->stash) {
		AUTO_FREE char *id = refs_name_of(*entry);
		if (ref_bases_have(&refs->bases, STASH_REF, id) || was_stale(refs, layer, STASH_LOG, STASH_REF, id))
			continue;
		strv_add(&refs->stash, *entry);
		replace_text(&top, take_ptr(&id));
	}
	if (top)
		strv_take(&refs->own, xasprintf(STASH_REF " %s", top));
}

int changed_refs_read(struct repository *repository, struct error *err)
{
	const struct pending *pending = repository->layer;
	struct changed_refs *refs = &repository->refs;
	AUTO(layer_refs)
	layer = { pending->sandbox.engine, dir_walk(pending->workspace.upper, repository->dir, false) };
	AUTO_FD int host = dir_walk(pending->workspace.project, repository->dir, false);
	if (!repository->is_new && (host < 0 || host_refs_read(&refs->host, host) < 0))
		return fail_errno(err, "cannot read the refs in %s", repository->git.dir);
	if (ref_bases_load(&refs->bases, pending->sandbox.dir, repository->dir) < 0)
		return fail_errno(err, "cannot read the bases of refs in %s", pending->sandbox.path);
	ref_bases_add_host_refs(&refs->host, &refs->bases);
	refs->uses_reftable = refs_use_reftable(repository->is_new ? layer.dir : host);
	if (refs->uses_reftable)
		return 0;

	if (refs_read_loose(layer.dir, &layer.loose) < 0 || refs_read_packed(layer.dir, &layer.packed) < 0 ||
	    refs_read_log(layer.dir, STASH_LOG, &layer.stash) < 0)
		return errno == EBADMSG ? fail(err, "its refs are garbled")
					: fail_errno(err, "cannot read its refs");
	find_moved(repository, &layer);
	find_deleted(repository, &layer);
	find_stashes(refs, &layer);
	strv_sort(&refs->own);
	return 0;
}

static bool is_deletion(const char *item)
{
	return streq(refs_value_of(item), REF_DELETED);
}

void changed_refs_merge(const struct changed_refs *refs, struct strv *merged)
{
	AUTO(strv) all = { 0 };
	refs_overlay(&refs->own, &refs->host.all, &all);
	vec_each(item, &all)
		if (!is_deletion(*item))
			strv_take(merged, take_ptr(item));
}

/* Opens a directory of the layer, making what is missing, also in the place of one that git removed as empty. */
static int open_directory(const struct pending *layer, const char *path)
{
	int dir = dir_walk(layer->workspace.upper, path, false);
	if (dir >= 0 || !*path || (errno != ENOENT && errno != ENOTDIR))
		return dir;
	AUTO_FREE char *above = path_parent(path);
	AUTO_FD int parent = open_directory(layer, above);
	if (parent < 0 || layer_remove(layer->sandbox.engine, parent, path_name(path)) < 0)
		return -1;
	dir = layer_write_directory(&layer->workspace, path);
	return dir >= 0 || mkdirat(parent, path_name(path), ACCESSPERMS) < 0 ? dir
									     : dir_open(parent, path_name(path));
}

/* Returns 1 if the file did not have that text already. */
static int write_file(const struct repository *repository, const char *name, const char *text)
{
	const struct pending *layer = repository->layer;
	struct stat status;
	AUTO(buf) present = { 0 };
	AUTO_FREE char *path = path_join(repository->dir, name);
	AUTO_FREE char *above = path_parent(path);
	AUTO_FD int dir = open_directory(layer, above);
	if (dir < 0 || layer_stat(layer->sandbox.engine, dir, path_name(path), &status) < 0)
		return -1;
	if (S_ISREG(status.st_mode) && file_read(dir, path_name(path), strlen(text) + 1, &present) == 0 &&
	    streq(buf_text(&present), text))
		return 0;
	if (!S_ISREG(status.st_mode) && layer_remove(layer->sandbox.engine, dir, path_name(path)) < 0)
		return -1;
	/* A new loose ref need not be flushed here, since the packed refs hold the same value. */
	return file_replace(dir, path_name(path), text, strlen(text), S_ISREG(status.st_mode)) < 0 ? -1 : 1;
}

static int write_own_refs(const struct repository *repository, const struct strv *kept)
{
	AUTO(buf) log = { 0 };
	int any = 0;
	refs_format_log(&repository->refs.stash, NULL, &log);
	if (refs_find(kept, STASH_REF) && write_file(repository, STASH_LOG, buf_text(&log)) < 0)
		return -1;
	vec_each(item, kept) {
		AUTO_FREE char *name = refs_name_of(*item);
		AUTO_FREE char *text = refs_format_loose(refs_value_of(*item));
		int written = is_deletion(*item) ? 0 : write_file(repository, name, text);
		if (written < 0)
			return -1;
		any |= written && !same_text(refs_lookup(&repository->refs.host.all, name), refs_value_of(*item));
	}
	return any ? syncfs(repository->layer->workspace.upper) : 0;
}

/* Whether the entry keeps one of these refs, or its log. */
static bool is_needed(const struct strv *kept, const char *name)
{
	return refs_find(kept, name) || strv_first_below(kept, name);
}

static int drop_copies(const struct repository *repository, const struct strv *kept)
{
	const struct pending *layer = repository->layer;
	AUTO(cursor) upper = CURSOR(layer->workspace.upper);
	vec_each(change, &layer->changes) {
		const char *rest = path_below(change->path, repository->dir);
		const char *name = rest && text_after(rest, "logs/") ? text_after(rest, "logs/") : rest;
		struct stat status;
		int dir = name && path_within(name, "refs") ? cursor_parent(&upper, change->path, false) : -1;
		if (layer_stat(layer->sandbox.engine, dir, path_name(change->path), &status) < 0)
			return -1;
		if (dir >= 0 && !(status.st_mode && is_needed(kept, name)) &&
		    !same_text(refs_lookup(kept, name), REF_DELETED) &&
		    layer_remove(layer->sandbox.engine, dir, path_name(change->path)) < 0)
			return -1;
	}
	return 0;
}

/* Hides the refs that the sandbox deleted. Only for those does the layer need a packed-refs of its own. */
static int hide_deleted(const struct repository *repository, const struct strv *kept)
{
	const struct pending *layer = repository->layer;
	const struct host_refs *host = &repository->refs.host;
	AUTO(strv) packed = { 0 };
	vec_each(item, kept) {
		AUTO_FREE char *name = refs_name_of(*item);
		AUTO_FREE char *path = path_join(repository->dir, name);
		if (is_deletion(*item) && refs_find(&host->loose, name) &&
		    layer_write_whiteout(&layer->workspace, path) < 0)
			return -1;
	}
	vec_each(item, &host->packed) {
		AUTO_FREE char *name = refs_name_of(*item);
		if (!same_text(refs_lookup(kept, name), REF_DELETED))
			strv_add(&packed, *item);
	}

	AUTO(buf) text = { 0 };
	AUTO_FD int dir = dir_walk(layer->workspace.upper, repository->dir, false);
	if (packed.len == host->packed.len)
		return dir < 0 ? 0 : layer_remove(layer->sandbox.engine, dir, "packed-refs");
	refs_format_packed(&packed, &text);
	return write_file(repository, "packed-refs", text.data);
}

static int save_bases(const struct repository *repository, const struct strv *kept)
{
	const struct changed_refs *refs = &repository->refs;
	AUTO(strv) bases = { 0 };
	vec_each(item, kept) {
		AUTO_FREE char *name = refs_name_of(*item);
		const char *host = refs_lookup(&refs->host.all, name);
		if (streq(name, STASH_REF))
			continue;
		bool unchanged = host ? changed_refs_host_is_unchanged(repository, name, host)
				      : !ref_bases_existed(&refs->bases, name);
		if (!unchanged)
			ref_bases_copy(&refs->bases, name, &bases);
		strv_take(&bases, xasprintf("%s %s", name, !unchanged ? BASE_LOST : host ? host : BASE_NONE));
	}
	ref_bases_add_host_refs(&refs->host, &bases);
	return ref_bases_save(&bases, repository->layer->sandbox.dir, repository->dir);
}

static bool host_works_on(const struct repository *repository, const char *branch)
{
	vec_each(checkout, &repository->checkouts)
		if (same_text(checkout->host.branch, branch))
			return true;
	return false;
}

/*
 * The files of a kept work tree do not follow the host's commits, so during a run its branch must not either. Adds
 * each such branch that is still where the host has it.
 */
static void list_pinned(const struct repository *repository, struct strv *pinned)
{
	vec_each(checkout, &repository->checkouts) {
		const struct head *ours = &checkout->ours;
		if (checkout->kept_at && ours->branch && ours->id && !host_works_on(repository, ours->branch) &&
		    same_text(refs_lookup(&repository->refs.host.all, ours->branch), ours->id))
			strv_take(pinned, xasprintf("%s %s", ours->branch, ours->id));
	}
	strv_sort(pinned);
}

/* Makes the refs read-only. Git does not mind that, and normalizing then does not drop them as identical. */
static int pin(const struct repository *repository, const struct strv *pinned)
{
	AUTO(cursor) upper = CURSOR(repository->layer->workspace.upper);
	vec_each(item, pinned) {
		AUTO_FREE char *name = refs_name_of(*item);
		AUTO_FREE char *path = path_join(repository->dir, name);
		AUTO(buf) text = { 0 };
		struct stat status;
		if (file_status(cursor_parent(&upper, path, false), path_name(path), &status) < 0)
			return -1;
		/* It is written anew, since a checkpoint may share the file. */
		if (status.st_mode != (S_IFREG | S_IRUSR) &&
		    (content_load((struct dir_entry){ upper.dir, path_name(path), S_IFREG }, &text) < 0 ||
		     layer_write_file(&repository->layer->workspace, path, &text, S_IRUSR) < 0))
			return -1;
	}
	return 0;
}

static int isolate_files(const struct repository *repository, const struct strv *own)
{
	AUTO(strv) pinned = { 0 };
	AUTO(strv) kept = { 0 };
	list_pinned(repository, &pinned);
	refs_overlay(own, &pinned, &kept);
	if (write_own_refs(repository, &kept) < 0 || pin(repository, &pinned) < 0 ||
	    drop_copies(repository, &kept) < 0 || hide_deleted(repository, &kept) < 0)
		return -1;
	return save_bases(repository, &kept);
}

/* A crash after any step leaves a layer in which changed_refs_read() finds the same refs. */
int changed_refs_isolate(const struct repository *repository, const struct strv *kept, struct error *err)
{
	const struct sandbox *sandbox = &repository->layer->sandbox;
	/* A reftable keeps its copies of the host's refs, so all their bases have to stay. */
	if (repository->refs.uses_reftable
		    ? ref_bases_save(&repository->refs.bases, sandbox->dir, repository->dir) < 0
		    : isolate_files(repository, kept) < 0)
		return fail_errno(err, "cannot write git's refs in %s", sandbox->path);
	return 0;
}

void changed_refs_free(struct changed_refs *refs)
{
	host_refs_free(&refs->host);
	strv_free(&refs->bases);
	strv_free(&refs->own);
	strv_free(&refs->stash);
}
