#include "base/strv.h"

#include <string.h>

void strv_take(struct strv *list, char *text)
{
	list->items = vec_reserve(list->items, &list->capacity, list->len + 2, sizeof(char *));
	list->items[list->len++] = text;
	list->items[list->len] = NULL;
}

void strv_add(struct strv *list, const char *text)
{
	strv_take(list, xstrdup(text));
}

void strv_add_all(struct strv *list, const char *const *texts)
{
	for (; *texts; texts++)
		strv_add(list, *texts);
}

void strv_extend(struct strv *list, const struct strv *more)
{
	vec_each(text, more)
		strv_add(list, *text);
}

void strv_merge(struct strv *list, const struct strv *more)
{
	for (size_t i = 0; i < more->len; i++)
		if (!strv_has(list, more->items[i]))
			strv_add(list, more->items[i]);
}

void strv_remove(struct strv *list, size_t index)
{
	free(list->items[index]);
	memmove(list->items + index, list->items + index + 1, (list->len - index) * sizeof(char *));
	list->len--;
}

bool strv_has(const struct strv *list, const char *text)
{
	vec_each(item, list)
		if (strcmp(*item, text) == 0)
			return true;
	return false;
}

int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strv_sort(struct strv *list)
{
	vec_sort(list, compare_strings);
}

void strv_sort_unique(struct strv *list)
{
	size_t kept = 0;
	strv_sort(list);
	vec_each(item, list) {
		char *text = take_ptr(item);
		if (kept && strcmp(list->items[kept - 1], text) == 0)
			free(text);
		else
			list->items[kept++] = text;
	}
	list->len = kept;
}

size_t strv_rank(const struct strv *list, const char *text)
{
	size_t low = 0;
	for (size_t high = list->len; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (strcmp(list->items[middle], text) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const char *strv_ceiling(const struct strv *list, const char *text)
{
	size_t rank = strv_rank(list, text);
	return rank < list->len ? list->items[rank] : NULL;
}

bool strv_has_sorted(const struct strv *list, const char *text)
{
	const char *found = strv_ceiling(list, text);
	return found && strcmp(found, text) == 0;
}

const char *strv_first_below(const struct strv *list, const char *dir)
{
	AUTO_FREE char *start = xasprintf("%s/", dir);
	const char *found = strv_ceiling(list, start);
	return found && strncmp(found, start, strlen(start)) == 0 ? found : NULL;
}

void strv_split(struct strv *list, const char *data, size_t len, char separator)
{
	for (size_t at = 0; at < len;) {
		const char *end = memchr(data + at, separator, len - at);
		size_t field = end ? (size_t)(end - data) - at : len - at;
		strv_take(list, xstrndup(data + at, field));
		at += field + 1;
	}
}

void strv_split_words(struct strv *list, const char *text, const char *blanks)
{
	for (size_t len; *(text += strspn(text, blanks)); text += len) {
		len = strcspn(text, blanks);
		strv_take(list, xstrndup(text, len));
	}
}

void strv_pack(const struct strv *list, char terminator, struct buf *out)
{
	vec_each(text, list) {
		buf_puts(out, *text);
		buf_add(out, &terminator, 1);
	}
}

void strv_free(struct strv *list)
{
	vec_each(text, list)
		free(*text);
	free(list->items);
	*list = (struct strv){ 0 };
}
