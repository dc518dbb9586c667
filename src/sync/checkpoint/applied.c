#include "sync/checkpoint/applied.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/sys/file.h"
#include "base/text.h"
#include "sync/checkpoint/numbered.h"
#include "sync/checkpoint/thin.h"

#define APPLIED "applied-"
#define COUNT_SYNCS "syncs.count"
#define COUNT_FORGOTTEN "forgotten.count"

void applied_list(const struct store *store, struct strv *names)
{
	AUTO(strv) all = { 0 };
	dir_list(store->dir, &all);
	vec_each(name, &all)
		if (text_after(*name, APPLIED) && !strchr(*name, '.'))
			strv_add(names, *name);
	strv_sort(names);
}

int64_t applied_after(const char *name)
{
	return strtoll(text_after(name, APPLIED), NULL, 10);
}

void applied_forget(const struct store *store, const char *name)
{
	if (count_write(store, COUNT_FORGOTTEN, MAX(count_read(store, COUNT_FORGOTTEN), applied_after(name))) == 0)
		file_remove(store->dir, name);
}

bool applied_is_forgotten(const struct store *store, int64_t number)
{
	return number <= count_read(store, COUNT_FORGOTTEN);
}

static struct stat_data host_has(struct cursor *host, const char *path)
{
	struct stat status = { 0 };
	file_status(cursor_parent(host, path, false), path_name(path), &status);
	return status.st_mode ? stat_data_of(&status) : (struct stat_data){ 0 };
}

static void list_path(struct manifest *record, struct cursor *host, const char *path)
{
	AUTO_FREE char *above = path_parent(path);
	if (*above && !manifest_find(record, above))
		list_path(record, host, above);
	struct stat_data stat = host_has(host, path);
	enum entry_kind kind = !stat.mode ? ENTRY_WHITEOUT : S_ISDIR(stat.mode) ? ENTRY_DIRECTORY : ENTRY_FILE;
	vec_push(&record->entries, (struct manifest_entry){ xstrdup(path), kind, stat, .base.recorded = true });
}

/*
 * No checkpoint holds ignored files or the host's secrets. Where the sandbox has stayed behind, it never saw the
 * host's version. An undo takes back just what its sync has recorded.
 */
static void list_steps(struct applied *self, const struct store *store, const struct changes *steps)
{
	const struct pending *layer = &self->project->files;
	AUTO(cursor) host = CURSOR(layer->workspace.project);
	AUTO(strv) names = { 0 };
	AUTO(checkpoint) undone = { 0 };
	if (self->is_undo)
		applied_list(store, &names);
	if (names.len)
		checkpoint_load(&undone, store->dir, *vec_last(&names));
	vec_each(step, steps)
		if (step->chosen && !step->internal && !step->ignored && !step->redacted && !step->has_secrets &&
		    !step->behind && !sandbox_is_git_path(&layer->sandbox, step->path) &&
		    (!self->is_undo || manifest_find(&undone.files, step->path)))
			list_path(&self->record.files, &host, step->path);
}

static int64_t room_for_files(const struct store *store, const struct policy *policy)
{
	return MIN(thin_limit(policy) / 4, thin_room(store, policy));
}

static bool take_room(int64_t *room, int64_t size)
{
	if (store_space_for(size) > *room)
		return false;
	*room -= store_space_for(size);
	return true;
}

static void save(const struct applied *self, const struct store *store)
{
	struct stat status;
	if (checkpoint_save(&self->record, store->dir, self->name) < 0 ||
	    file_status(store->dir, self->name, &status) < 0)
		applied_forget(store, self->name);
	else
		count_write(store, COUNT_ADDED,
			    count_read(store, COUNT_ADDED) + store->added + store_space_for(status.st_size));
}

void applied_begin(struct applied *self, const struct changes *steps)
{
	const struct workspace *workspace = &self->project->files.workspace;
	int sandbox = sandbox_original(workspace->sandbox)->dir;
	AUTO(store) store = STORE_INIT;
	if (sandbox < 0 || !file_exists(sandbox, CHECKPOINTS) || store_open(&store, sandbox) < 0)
		return;
	list_steps(self, &store, steps);
	if (!self->record.files.entries.len || !(self->checkpoint = count_read(&store, COUNT_NEWEST)))
		return;

	AUTO(cursor) host = CURSOR(workspace->project);
	int64_t room = room_for_files(&store, self->project->policy);
	vec_each(entry, &self->record.files.entries)
		if (entry->kind == ENTRY_FILE &&
		    !(take_room(&room, entry->stat.size) &&
		      store_add(&store, workspace->owner, cursor_parent(&host, entry->path, false),
				path_name(entry->path), entry) >= 0))
			entry->kind = ENTRY_TOO_LARGE;
	int64_t count = count_read(&store, COUNT_SYNCS) + 1;
	self->name = xasprintf(APPLIED "%019" PRId64 "-%019" PRId64, self->checkpoint, count);
	count_write(&store, COUNT_SYNCS, count);
	save(self, &store);
}

static bool is_version(const struct stat_data *now, const struct stat_data *expected)
{
	return same_type(now->mode, expected->mode) &&
	       (!has_contents(now->mode) || (now->size == expected->size && now->mtime == expected->mtime));
}

void applied_keep_base(struct store *store, const struct buf *text, const struct digest *digest)
{
	if (!file_exists(store->files, digest->hex) &&
	    file_replace(store->files, digest->hex, text->data, text->len, false) == 0)
		store->added += store_space_for((int64_t)text->len);
}

/* The host may be at work, and an edit of its own must not pass for the sync's. */
static void read_base(struct store *store, struct cursor *host, struct manifest_entry *entry, int64_t *room)
{
	struct base *base = &entry->base;
	AUTO(buf) content = { 0 };
	if (!base->known || !has_contents(base->stat.mode) || base->stat.size > TEXT_SIZE_LIMIT ||
	    !take_room(room, base->stat.size) ||
	    content_load(content_entry(host, entry->path, base->stat.mode), &content) < 0)
		return;
	struct stat_data after = host_has(host, entry->path);
	if (!stat_data_is_unchanged(&after, &base->stat))
		return;
	base->digest = content_digest(&content);
	if (S_ISREG(base->stat.mode) && content_is_text(&content))
		applied_keep_base(store, &content, &base->digest);
}

void applied_end(struct applied *self, const struct changes *steps)
{
	/* So that a large sync stays quick, further bases get only their stat data, and cannot be merged. */
	enum { FEW_ENTRIES = 1000 };
	const struct workspace *workspace = &self->project->files.workspace;
	struct manifest_entries *entries = &self->record.files.entries;
	AUTO(store) store = STORE_INIT;
	if (!self->checkpoint || store_open(&store, sandbox_original(workspace->sandbox)->dir) < 0)
		return;
	AUTO(cursor) host = CURSOR(workspace->project);
	int64_t room = room_for_files(&store, self->project->policy);
	bool has_changed = false;
	vec_each(entry, entries) {
		const struct change *step = changes_find(steps, entry->path);
		struct stat_data now = host_has(&host, entry->path);
		bool is_same = now.mode == entry->stat.mode && is_version(&now, &entry->stat);
		bool is_known = is_same || (step && is_version(&now, self->is_undo ? &step->host : &step->ours));
		entry->base = (struct base){ .known = is_known, .stat = now, .recorded = true };
		has_changed |= !is_same;
		if (entry - entries->items < FEW_ENTRIES)
			read_base(&store, &host, entry, &room);
	}
	if (has_changed)
		save(self, &store);
	else
		file_remove(store.dir, self->name);
	thin_if_due(&store, self->project->policy, sandbox_original(workspace->sandbox)->dir);
}

void applied_free(struct applied *self)
{
	free(self->name);
	checkpoint_free(&self->record);
}
