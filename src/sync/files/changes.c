#include "sync/files/changes.h"

#include "base/path.h"

enum status change_status(const struct change *change)
{
	if (!change->host.mode || !change->ours.mode)
		return change->ours.mode ? STATUS_ADDED : STATUS_DELETED;
	return same_type(change->host.mode, change->ours.mode) ? STATUS_MODIFIED : STATUS_TYPECHANGE;
}

mode_t change_mode(const struct change *change)
{
	return change->ours.mode ? change->ours.mode : change->host.mode;
}

static int compare_to_path(const void *path, const void *change)
{
	return path_compare(path, ((const struct change *)change)->path);
}

static int compare_changes(const void *a, const void *b)
{
	return compare_to_path(((const struct change *)a)->path, b);
}

void changes_sort(struct changes *changes)
{
	vec_sort(changes, compare_changes);
}

struct change *changes_find(const struct changes *changes, const char *path)
{
	return changes->len ? bsearch(path, changes->items, changes->len, sizeof(struct change), compare_to_path)
			    : NULL;
}

static bool comes_before(const char *path, const char *other)
{
	return path_compare(path, other) < 0;
}

/* The first index from low on whose path fails the test. Those that pass it must come first. */
static size_t bisect(const struct changes *changes, size_t low, bool (*test)(const char *, const char *),
		     const char *path)
{
	for (size_t high = changes->len; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (test(changes->items[middle].path, path))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool changes_have_within(const struct changes *changes, const char *path)
{
	size_t first = bisect(changes, 0, comes_before, path);
	return first < changes->len && path_within(changes->items[first].path, path);
}

const struct change *changes_find_ignored(const struct changes *changes, const char *path)
{
	const struct change *change = changes_find(changes, path);
	size_t next = change ? 0 : bisect(changes, 0, comes_before, path);
	if (next)
		change = &changes->items[next - 1];
	return change && change->ignored_by && path_within(path, change->path) ? change : NULL;
}

struct change *changes_skip_below(const struct changes *changes, const struct change *change)
{
	size_t next = (size_t)(change - changes->items) + 1;
	bool is_dir = S_ISDIR(change->ours.mode) || S_ISDIR(change->host.mode);
	return changes->items + (is_dir ? bisect(changes, next, path_within, change->path) : next);
}

const char *changes_note(struct changes *changes, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	strv_take(&changes->notes, xvasprintf(format, args));
	va_end(args);
	return *vec_last(&changes->notes);
}

void change_set_content(struct change *change, struct buf *content)
{
	if (!change->content)
		change->content = xcalloc(1, sizeof(*change->content));
	buf_free(change->content);
	*change->content = *content;
	*content = (struct buf){ 0 };
	change->ours.size = (int64_t)change->content->len;
}

void changes_truncate(struct changes *changes, size_t index)
{
	while (changes->len > index) {
		struct change *change = &changes->items[--changes->len];
		if (change->content)
			buf_free(change->content);
		free(change->content);
		free(change->path);
	}
}

void changes_free(struct changes *changes)
{
	changes_truncate(changes, 0);
	free(changes->items);
	strv_free(&changes->hidden);
	strv_free(&changes->ignored);
	strv_free(&changes->notes);
	*changes = (struct changes){ 0 };
}
