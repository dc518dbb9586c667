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

bool changes_have_within(const struct changes *changes, const char *path)
{
	size_t low = 0;
	for (size_t high = changes->len; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (path_compare(changes->items[middle].path, path) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < changes->len && path_within(changes->items[low].path, path);
}

struct change *changes_skip_below(const struct changes *changes, const struct change *change)
{
	size_t low = (size_t)(change - changes->items) + 1;
	size_t high = S_ISDIR(change->ours.mode) || S_ISDIR(change->host.mode) ? changes->len : low;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (path_within(changes->items[middle].path, change->path))
			low = middle + 1;
		else
			high = middle;
	}
	return changes->items + low;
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
	strv_free(&changes->notes);
	*changes = (struct changes){ 0 };
}
