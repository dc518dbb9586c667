#include "sync/checkpoint/before_syncs.h"

#include "base/sys/file.h"
#include "base/text.h"
#include "sync/checkpoint/applied.h"
#include "sync/files/journal.h"
#include "sync/files/textdiff.h"

struct version {
	struct base base;
	struct buf text;
	bool has_text;
};

static void version_free(struct version *version)
{
	buf_free(&version->text);
}

static void version_set(struct version *version, const struct version *from)
{
	buf_truncate(&version->text, 0);
	buf_add(&version->text, buf_text(&from->text), from->text.len);
	version->base = from->base;
	version->has_text = from->has_text;
}

static struct version version_in(int dir, const char *name, const struct stat_data *stat)
{
	struct version version = { { .known = true, .recorded = true, .stat = *stat } };
	if (has_contents(stat->mode) &&
	    content_load((struct dir_entry){ dir, name, stat->mode }, &version.text) == 0) {
		version.base.digest = content_digest(&version.text);
		version.has_text = S_ISREG(stat->mode) && content_is_text(&version.text);
	}
	return version;
}

static struct version version_of_base(const struct store *store, const struct base *base)
{
	struct version version = version_in(store->files, base->digest.hex, &base->stat);
	version.has_text &= base->known && streq(version.base.digest.hex, base->digest.hex);
	version.base = *base;
	return version;
}

static bool is_same(const struct version *a, const struct version *b)
{
	const struct stat_data *stat = &a->base.stat;
	if (!a->base.known || !b->base.known || synced_mode(stat->mode) != synced_mode(b->base.stat.mode))
		return false;
	if (*a->base.digest.hex && *b->base.digest.hex)
		return streq(a->base.digest.hex, b->base.digest.hex);
	return !has_contents(stat->mode) || stat_data_matches(stat, &b->base.stat);
}

/* Gives out what onto becomes by the edit that leads from one version to the other. */
static bool merge(const struct version *from, const struct version *to, const struct version *onto, struct buf *out)
{
	AUTO(error) ignored = { 0 };
	return from->has_text && to->has_text && onto->has_text &&
	       textdiff_merge(&from->text, &onto->text, &to->text, out, &ignored) > 0;
}

/* Whether the host has gone back from synced to first, as by a git reset, whatever else it has changed. */
static bool is_taken_back(const struct version *first, const struct version *synced, const struct version *host)
{
	AUTO(buf) reverted = { 0 };
	return is_same(first, host) || (!buf_equal(&first->text, &synced->text) &&
					merge(synced, first, host, &reverted) && buf_equal(&reverted, &host->text));
}

/* Changes a base as a sync has changed the host. */
static void follow_sync(struct version *base, const struct version *old, const struct version *new)
{
	AUTO(version) merged = { { .recorded = true, .stat = new->base.stat } };
	if (is_same(old, new))
		return;
	if (is_same(base, old)) {
		version_set(base, new);
		return;
	}
	if (merge(old, new, base, &merged.text)) {
		mode_t mode = (old->base.stat.mode == new->base.stat.mode ? base : new)->base.stat.mode;
		merged.base.stat = (struct stat_data){ .mode = mode, .size = (int64_t)merged.text.len };
		merged.base.digest = content_digest(&merged.text);
		merged.base.known = merged.has_text = true;
	}
	version_set(base, &merged);
}

/* One path of one record. */
struct synced {
	const struct manifest_entry *entry;
	size_t order;
};

struct rewinding {
	const struct workspace *workspace;
	struct store *store;
	VEC(struct checkpoint) records;
	VEC(struct synced) synced; /* by path, and for one path the oldest first */
	struct cursor host;
	struct journal journal;
	bool has_read_journal;
	struct manifest result;
};

static void rewinding_free(struct rewinding *self)
{
	vec_free(&self->records, checkpoint_free);
	free(self->synced.items);
	cursor_free(&self->host);
	journal_free(&self->journal);
	manifest_free(&self->result);
}

static int by_path_and_order(const void *left, const void *right)
{
	const struct synced *a = left;
	const struct synced *b = right;
	int order = path_compare(a->entry->path, b->entry->path);
	return order ? order : (a->order > b->order) - (a->order < b->order);
}

static bool load_records(struct rewinding *self, int64_t number)
{
	AUTO(strv) names = { 0 };
	bool is_complete = !applied_is_forgotten(self->store, number);
	applied_list(self->store, &names);
	vec_each(name, &names) {
		if (applied_after(*name) < number)
			continue;
		vec_push(&self->records, (struct checkpoint){ 0 });
		is_complete &= checkpoint_load(vec_last(&self->records), self->store->dir, *name) == 0;
		vec_each(entry, &vec_last(&self->records)->files.entries)
			vec_push(&self->synced, (struct synced){ entry, self->records.len });
	}
	vec_sort(&self->synced, by_path_and_order);
	return is_complete;
}

/* Changes base, which starts as first, by the syncs from one to end. Returns false if it is to stay as it was. */
static bool follow_syncs(struct rewinding *self, const struct synced *one, const struct synced *end,
			 const struct version *first, struct version *base)
{
	const char *path = one->entry->path;
	version_set(base, first);
	for (; one < end; one++) {
		AUTO(version) old = version_in(self->store->files, one->entry->key.hex, &one->entry->stat);
		AUTO(version) new = version_of_base(self->store, &one->entry->base);
		if (is_taken_back(first, base, &old))
			version_set(base, first);
		follow_sync(base, &old, &new);
	}
	if (base->has_text)
		applied_keep_base(self->store, &base->text, &base->base.digest);
	struct stat status = { 0 };
	int dir = cursor_parent(&self->host, path, false);
	file_status(dir, path_name(path), &status);
	struct stat_data now = stat_data_of(&status);
	AUTO(version) host = version_in(dir, path_name(path), &now);
	return !is_same(first, base) && !is_taken_back(first, base, &host);
}

/* What the store had no room for, --undo may still have. */
static bool take_from_journal(struct rewinding *self, struct manifest_entry *entry)
{
	if (!self->has_read_journal)
		journal_load(&self->journal, self->workspace, JOURNAL_DONE);
	self->has_read_journal = true;
	const struct change *step = changes_find(&self->journal.steps, entry->path);
	if (!step || !stat_data_matches(&step->host, &entry->stat))
		return false;
	AUTO_FREE char *name = journal_saved_name(&self->journal, step);
	return store_add(self->store, self->workspace->owner, self->journal.old, name, entry) >= 0;
}

static bool is_stored(const struct store *store, const struct manifest_entry *entry)
{
	struct stat status;
	return entry->kind == ENTRY_FILE && file_status(store->files, entry->key.hex, &status) == 0 &&
	       status.st_mode && status.st_size == entry->stat.size;
}

static void add(struct rewinding *self, struct manifest_entry entry)
{
	entry.path = xstrdup(entry.path);
	vec_push(&self->result.entries, entry);
}

/* For a path that the checkpoint lacks: the sandbox saw the host's version, which the first sync has replaced. */
static void add_replaced(struct rewinding *self, const struct synced *one, const struct synced *end)
{
	struct manifest_entry entry = *one->entry;
	AUTO(version) first = version_in(self->store->files, entry.key.hex, &entry.stat);
	AUTO(version) base = { 0 };
	AUTO_FREE char *above = path_parent(entry.path);
	const struct manifest_entry *parent = manifest_find(&self->result, above);
	bool has_place = !*above || (parent && S_ISDIR(parent->stat.mode) && !entry_is_left_out(parent));
	if ((!has_place && (entry.stat.mode || !parent)) ||
	    (!follow_syncs(self, one, end, &first, &base) && !S_ISDIR(entry.stat.mode)))
		return;
	if (!entry.stat.mode)
		entry.kind = has_place ? ENTRY_WHITEOUT : ENTRY_COVERED;
	else if (!S_ISDIR(entry.stat.mode))
		entry.kind = is_stored(self->store, &entry) || take_from_journal(self, &entry) ? ENTRY_FILE
											       : ENTRY_TOO_LARGE;
	entry.base = base.base;
	add(self, entry);
}

/* If the syncs have brought the host just this version, it keeps the base that tells what it has changed. */
static void add_listed(struct rewinding *self, struct manifest_entry entry, const struct synced *one,
		       const struct synced *end)
{
	if (one < end && !entry_is_left_out(&entry) && entry.base.recorded && !entry.base.behind) {
		AUTO(version) own = version_in(self->store->files, entry.key.hex, &entry.stat);
		AUTO(version) first = version_of_base(self->store, &entry.base);
		AUTO(version) base = { 0 };
		if (follow_syncs(self, one, end, &first, &base) &&
		    (S_ISDIR(entry.stat.mode) || !is_same(&own, &base)))
			entry.base = base.base;
	}
	add(self, entry);
}

enum later_syncs before_syncs(const struct workspace *workspace, struct store *store, int64_t number,
			      struct manifest *files)
{
	AUTO(rewinding) self = { workspace, store, .host = CURSOR(workspace->project), .journal = JOURNAL_INIT };
	bool is_complete = load_records(&self, number);
	if (!self.synced.len)
		return is_complete ? SYNCS_NONE : SYNCS_FORGOTTEN;

	const struct synced *last = self.synced.items + self.synced.len;
	const struct synced *one = self.synced.items;
	for (size_t next = 0; one < last || next < files->entries.len;) {
		const struct manifest_entry *listed =
			next < files->entries.len ? &files->entries.items[next] : NULL;
		int order = !listed ? 1 : one == last ? -1 : path_compare(listed->path, one->entry->path);
		const struct synced *end = one;
		while (order >= 0 && end < last && streq(end->entry->path, one->entry->path))
			end++;
		if (order > 0)
			add_replaced(&self, one, end);
		else
			add_listed(&self, files->entries.items[next++], one, end);
		one = end;
	}
	struct manifest_entries earlier = files->entries;
	files->entries = self.result.entries;
	self.result.entries = earlier;
	return is_complete ? SYNCS_ON_RECORD : SYNCS_FORGOTTEN;
}
