#include "sync/checkpoint/manifest.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"

static void entry_free(struct manifest_entry *entry)
{
	free(entry->path);
}

void manifest_free(struct manifest *manifest)
{
	vec_free(&manifest->entries, entry_free);
	vec_free(&manifest->records, entry_free);
	strv_free(&manifest->hidden);
	*manifest = (struct manifest){ 0 };
}

static int by_path(const void *path, const void *entry)
{
	return path_compare(path, ((const struct manifest_entry *)entry)->path);
}

const struct manifest_entry *manifest_find(const struct manifest *manifest, const char *path)
{
	const struct manifest_entries *all = &manifest->entries;
	return all->len ? bsearch(path, all->items, all->len, sizeof(*all->items), by_path) : NULL;
}

bool manifest_next_pair(const struct manifest *old, const struct manifest *new, struct manifest_pair *pair)
{
	const struct manifest_entry *a =
		pair->next_old < old->entries.len ? &old->entries.items[pair->next_old] : NULL;
	const struct manifest_entry *b =
		pair->next_new < new->entries.len ? &new->entries.items[pair->next_new] : NULL;
	if (!a && !b)
		return false;
	int order = !a ? 1 : !b ? -1 : path_compare(a->path, b->path);
	*pair = (struct manifest_pair){ order <= 0 ? a->path : b->path, order <= 0 ? a : NULL,
					order >= 0 ? b : NULL, pair->next_old + (order <= 0),
					pair->next_new + (order >= 0) };
	return true;
}

static void format_entry(struct buf *out, const struct manifest_entry *entry)
{
	buf_printf(out, "%c", entry->kind);
	baseline_format_record(out, entry->path, &(struct base){ .stat = entry->stat, .digest = entry->key });
	if (entry->base.recorded)
		baseline_format_record(out, "", &entry->base);
	else
		buf_add(out, "", 1);
}

static void format_layer(struct buf *out, const struct manifest *manifest)
{
	struct stat_data times = { .mtime = manifest->time, .ctime = manifest->start };
	format_entry(out, &(struct manifest_entry){ "", ENTRY_LAYER, times });
	vec_each(pattern, &manifest->hidden)
		format_entry(out, &(struct manifest_entry){ *pattern, ENTRY_HIDDEN });
	vec_each(record, &manifest->records)
		format_entry(out, record);
	vec_each(entry, &manifest->entries)
		format_entry(out, entry);
}

void checkpoint_format(const struct checkpoint *checkpoint, struct buf *out)
{
	format_layer(out, &checkpoint->files);
	format_layer(out, &checkpoint->git);
}

int checkpoint_save(const struct checkpoint *checkpoint, int dir, const char *name)
{
	AUTO(buf) text = { 0 };
	checkpoint_format(checkpoint, &text);
	return file_replace(dir, name, text.data, text.len, false);
}

/* fuse-overlayfs can write to the file, so nothing in it may lead out of a layer or the store. */
static bool is_contained(const char *path, const struct digest *key)
{
	AUTO_FREE char *plain = path_absolute("/", path);
	return *path && streq(plain + 1, path) && !key->hex[strspn(key->hex, "0123456789abcdef")];
}

static bool parse_entry(const char *first, const char *second, struct manifest_entry *entry)
{
	struct base own;
	const char *path = *first && strchr("FUDOWCISHRL", *first) ? baseline_parse_record(first + 1, &own) : NULL;
	if (!path || (*second && !baseline_parse_record(second, &entry->base)) ||
	    (*first != ENTRY_LAYER && *first != ENTRY_HIDDEN &&
	     !(is_contained(path, &own.digest) && is_contained(path, &entry->base.digest))))
		return false;
	entry->kind = (enum entry_kind)first[0];
	entry->stat = own.stat;
	entry->key = own.digest;
	entry->base.recorded = *second;
	entry->path = entry->kind == ENTRY_LAYER ? NULL : xstrdup(path);
	return true;
}

int checkpoint_parse(struct checkpoint *checkpoint, const struct strv *fields)
{
	struct manifest *manifest = NULL;
	size_t next = 0;
	for (; next + 1 < fields->len; next += 2) {
		struct manifest_entry entry = { 0 };
		if ((!manifest && *fields->items[next] != ENTRY_LAYER) ||
		    !parse_entry(fields->items[next], fields->items[next + 1], &entry))
			break;
		if (entry.kind == ENTRY_HIDDEN) {
			strv_take(&manifest->hidden, entry.path);
			continue;
		}
		if (entry.kind != ENTRY_LAYER) {
			vec_push(entry.kind == ENTRY_RECORD ? &manifest->records : &manifest->entries, entry);
			continue;
		}
		manifest = manifest ? &checkpoint->git : &checkpoint->files;
		manifest->time = entry.stat.mtime;
		manifest->start = entry.stat.ctime;
	}
	errno = EBADMSG;
	return next == fields->len && manifest == &checkpoint->git ? 0 : -1;
}

int checkpoint_load(struct checkpoint *checkpoint, int dir, const char *name)
{
	AUTO(strv) fields = { 0 };
	return file_read_list(dir, name, &fields) < 0 ? -1 : checkpoint_parse(checkpoint, &fields);
}

void checkpoint_free(struct checkpoint *checkpoint)
{
	manifest_free(&checkpoint->files);
	manifest_free(&checkpoint->git);
}
