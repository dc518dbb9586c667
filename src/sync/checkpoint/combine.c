#include "sync/checkpoint/combine.h"

#include "base/text.h"

static void add_copy(struct manifest_entries *entries, struct manifest_entry entry)
{
	entry.path = xstrdup(entry.path);
	vec_push(entries, entry);
}

enum place { PLACE_ELSEWHERE, PLACE_ABOVE, PLACE_WITHIN };

static enum place place_of(const char *path, const struct strv *paths)
{
	enum place place = paths->len ? PLACE_ELSEWHERE : PLACE_WITHIN;
	vec_each(named, paths) {
		if (path_within(path, *named))
			return PLACE_WITHIN;
		if (path_within(*named, path))
			place = PLACE_ABOVE;
	}
	return place;
}

static bool is_directory(const struct manifest_entry *entry)
{
	return entry && S_ISDIR(entry->stat.mode);
}

static bool is_kind(const struct manifest_entry *entry, enum entry_kind kind)
{
	return entry && entry->kind == kind;
}

static bool is_left_out(const struct manifest_entry *entry)
{
	return entry && entry_is_left_out(entry);
}

static bool differs(const struct manifest_pair *pair)
{
	return !pair->old || !stat_data_is_unchanged(&pair->old->stat, &pair->new->stat);
}

/*
 * Entries of two moments meet in one directory, so none hides the host's as a whole, and each deletion has a
 * whiteout of its own. Where the host's directory is to show, a plain one stands ready to hold them; normalizing
 * drops it if it stays empty.
 */
static void add_entry(struct manifest *result, const struct manifest_entry *chosen,
		      const struct manifest_entry *other)
{
	if (!chosen && !(other && S_ISDIR(other->base.stat.mode)))
		return;
	struct manifest_entry entry = chosen ? *chosen : *other;
	if (!chosen)
		entry = (struct manifest_entry){ entry.path, ENTRY_DIRECTORY, entry.base.stat, .base = entry.base };
	AUTO_FREE char *above = path_parent(entry.path);
	const struct manifest_entry *parent = manifest_find(result, above);
	bool has_place = !*above || is_directory(parent);
	if ((!has_place && (entry.stat.mode || !parent)) || (!entry.stat.mode && !entry.base.recorded))
		return;
	if (!entry.stat.mode)
		entry.kind = has_place ? ENTRY_WHITEOUT : ENTRY_COVERED;
	if (is_directory(&entry)) {
		entry.kind = ENTRY_DIRECTORY;
		entry.base.synced = false;
	}
	add_copy(&result->entries, entry);
}

void combine_manifests(const struct manifest *present, const struct manifest *checkpoint, const struct strv *paths,
		       struct manifest *result, struct strv *too_large, struct strv *ignored)
{
	const char *spared = NULL;
	result->time = present->time;
	result->start = present->start;
	vec_each(record, paths->len ? &present->records : &checkpoint->records)
		add_copy(&result->records, *record);

	for (struct manifest_pair pair = { 0 }; manifest_next_pair(present, checkpoint, &pair);) {
		enum place place = place_of(pair.path, paths);
		if (is_kind(pair.new, ENTRY_TOO_LARGE) && place == PLACE_WITHIN && differs(&pair))
			strv_add(too_large, pair.path);
		else if (is_left_out(pair.old) && pair.new && !is_left_out(pair.new) && place != PLACE_ELSEWHERE &&
			 (is_directory(pair.new) || differs(&pair)))
			strv_add(ignored, pair.path);
		if (!(spared && path_within(pair.path, spared)))
			spared = is_left_out(pair.old) || is_left_out(pair.new) ? pair.path : NULL;
		if (is_left_out(pair.old) || (spared && !pair.old))
			continue;
		bool opens_way = place == PLACE_ABOVE && !is_directory(pair.old) &&
				 (pair.old && !pair.new ? !pair.old->stat.mode : is_directory(pair.new));
		bool is_taken = !spared && (place == PLACE_WITHIN || opens_way);
		const struct manifest_entry *chosen = is_taken ? pair.new : pair.old;
		add_entry(result, chosen, pair.old ? pair.old : pair.new);
	}
}
