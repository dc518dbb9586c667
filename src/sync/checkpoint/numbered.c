#include "sync/checkpoint/numbered.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/sys/file.h"
#include "base/text.h"

#define WHOLE ".whole"
#define DISPLACED ".displaced"
#define COUNT_DRAFT "draft.count"

/* A symlink needs no block, and is never half written. */
int64_t count_read(const struct store *store, const char *name)
{
	AUTO_FREE char *text = link_read(store->dir, name);
	return text ? MIN(MAX(strtoll(text, NULL, 10), 0), INT64_MAX / 3) : 0;
}

int count_write(const struct store *store, const char *name, int64_t value)
{
	AUTO_FREE char *text = xasprintf("%" PRId64, value);
	if (file_remove(store->dir, COUNT_DRAFT) < 0 || symlinkat(text, store->dir, COUNT_DRAFT) < 0)
		return -1;
	return renameat(store->dir, COUNT_DRAFT, store->dir, name);
}

static char *name_of(int64_t number, const char *suffix)
{
	return xasprintf("%" PRId64 "%s", number, suffix);
}

static int by_value(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

void numbered_list(const struct store *store, struct numbers *numbers)
{
	AUTO(strv) names = { 0 };
	dir_list(store->dir, &names);
	vec_each(name, &names) {
		char *end;
		int64_t number = strtoll(*name, &end, 10);
		if (!*end && number > 0 && number < INT64_MAX / 4)
			vec_push(numbers, number);
	}
	vec_sort(numbers, by_value);
}

void numbers_free(struct numbers *numbers)
{
	free(numbers->items);
}

struct field_place {
	const char *text; /* first, for compare_strings() */
	size_t index;
};

static void add_range(struct strv *out, size_t start, size_t end)
{
	if (start < end)
		strv_take(out, xasprintf("=%zu %zu", start, end));
}

/* Each field of the result is "+" and a field, or "=" and a range of the whole manifest's. The ranges ascend. */
static void subtract(const struct strv *fields, const struct strv *whole, struct strv *out)
{
	size_t count = whole->len / 2;
	AUTO_FREE struct field_place *places = xcalloc(count + 1, sizeof(*places));
	for (size_t i = 0; i < count; i++)
		places[i] = (struct field_place){ whole->items[2 * i], 2 * i };
	qsort(places, count, sizeof(*places), compare_strings);

	size_t start = 0;
	size_t end = 0;
	for (size_t i = 0; i + 1 < fields->len; i += 2) {
		const struct field_place *same =
			bsearch(&fields->items[i], places, count, sizeof(*places), compare_strings);
		bool is_shared =
			same && same->index >= end && streq(whole->items[same->index + 1], fields->items[i + 1]);
		if (!is_shared || same->index != end) {
			add_range(out, start, end);
			start = is_shared ? same->index : end;
		}
		if (is_shared)
			end = same->index + 2;
		for (size_t j = i; !is_shared && j < i + 2; j++)
			strv_take(out, xasprintf("+%s", fields->items[j]));
	}
	add_range(out, start, end);
}

int numbered_load(const struct store *store, int64_t number, struct checkpoint *checkpoint)
{
	AUTO_FREE char *name = name_of(number, "");
	AUTO_FREE char *whole_name = name_of(number, WHOLE);
	AUTO(strv) own = { 0 };
	AUTO(strv) whole = { 0 };
	AUTO(strv) fields = { 0 };
	if (file_read_list(store->dir, name, &own) < 0 || file_read_list(store->dir, whole_name, &whole) < 0)
		return -1;
	size_t next = 0;
	vec_each(field, &own) {
		if (**field == '+') {
			strv_add(&fields, *field + 1);
			continue;
		}
		char *rest = *field;
		size_t start = **field == '=' ? strtoul(*field + 1, &rest, 10) : SIZE_MAX;
		size_t end = strtoul(rest, NULL, 10);
		errno = EBADMSG;
		if (start < next || end < start || end > whole.len)
			return -1;
		for (next = start; next < end; next++)
			strv_add(&fields, whole.items[next]);
	}
	return checkpoint_parse(checkpoint, &fields);
}

/* Makes N.whole, and gives the contents of N. */
static int share_manifest(const struct store *store, int64_t number, const struct buf *text, struct strv *own)
{
	enum { ALWAYS_FEW = 64, FRACTION = 8 };
	AUTO_FREE char *earlier = name_of(number - 1, WHOLE);
	AUTO_FREE char *name = name_of(number, WHOLE);
	AUTO(strv) fields = { 0 };
	AUTO(strv) whole = { 0 };
	strv_split(&fields, text->data, text->len, '\0');
	if (file_read_list(store->dir, earlier, &whole) == 0) {
		subtract(&fields, &whole, own);
		if (own->len <= MAX(ALWAYS_FEW, fields.len / FRACTION) &&
		    linkat(store->dir, earlier, store->dir, name, 0) == 0)
			return 0;
	}
	strv_free(own);
	add_range(own, 0, fields.len);
	return file_replace(store->dir, name, text->data, text->len, false);
}

int64_t numbered_save(const struct store *store, const struct checkpoint *checkpoint)
{
	int64_t number = count_read(store, COUNT_NEWEST) + 1;
	AUTO_FREE char *name = name_of(number, "");
	AUTO(buf) text = { 0 };
	AUTO(strv) own = { 0 };
	checkpoint_format(checkpoint, &text);
	if (count_write(store, COUNT_NEWEST, number) < 0 || share_manifest(store, number, &text, &own) < 0 ||
	    file_replace_list(store->dir, name, &own, false) < 0)
		return -1;
	count_write(store, COUNT_ADDED, count_read(store, COUNT_ADDED) + numbered_size(store, number));
	return number;
}

static struct stat status_of(const struct store *store, int64_t number, const char *suffix)
{
	AUTO_FREE char *name = name_of(number, suffix);
	struct stat status = { 0 };
	file_status(store->dir, name, &status);
	return status;
}

int64_t numbered_time(const struct store *store, int64_t number)
{
	return nanoseconds(status_of(store, number, "").st_mtim);
}

int64_t numbered_size(const struct store *store, int64_t number)
{
	struct stat whole = status_of(store, number, WHOLE);
	return store_space_for(status_of(store, number, "").st_size) +
	       store_space_for(whole.st_size) / (int64_t)MAX(whole.st_nlink, 1);
}

void numbered_remove(const struct store *store, int64_t number)
{
	for (const char *const *suffix = ARGV("", WHOLE, DISPLACED); *suffix; suffix++) {
		AUTO_FREE char *name = name_of(number, *suffix);
		file_remove(store->dir, name);
	}
}

int numbered_mark_displaced(const struct store *store, int64_t number)
{
	AUTO_FREE char *name = name_of(number, DISPLACED);
	return count_write(store, name, 1);
}

bool numbered_is_displaced(const struct store *store, int64_t number)
{
	return status_of(store, number, DISPLACED).st_mode;
}

/* before and after are the nearest that are left, or 0. */
static int fail_thinned(const char *label, const char *owner, int64_t before, int64_t after, struct error *err)
{
	error_set(err, "the checkpoint %s of %s has been thinned out", label, owner);
	if (before && after)
		return fail_advice(err, "the nearest are @%" PRId64 " and @%" PRId64, before, after);
	if (before || after)
		return fail_advice(err, "the nearest is @%" PRId64, MAX(before, after));
	return fail_advice(err, "checkpoint-limit under [run] gives them room");
}

int64_t numbered_find(const struct store *store, const char *label, const char *owner,
		      struct checkpoint *checkpoint, struct error *err)
{
	struct moment moment = moment_parse(label);
	int64_t newest = count_read(store, COUNT_NEWEST);
	if (!newest || moment.number > newest)
		return fail(err, "%s has no checkpoint %s; --history shows them", owner, label);

	AUTO(numbers) numbers = { 0 };
	int64_t before = 0;
	int64_t after = 0;
	numbered_list(store, &numbers);
	vec_each_reverse(number, &numbers) {
		if (moment.number ? *number <= moment.number
				  : stamp_age(numbered_time(store, *number)) >= moment.age) {
			before = *number;
			break;
		}
		after = *number;
	}
	if (!before && after == 1)
		return fail(err, "%s has no checkpoint as old as %s; its first is @1", owner, label + 1);
	/* With an age, one that is missing between the two may be the one that was the latest then. */
	if (moment.number ? before != moment.number : !before || before != (after ? after - 1 : newest))
		return fail_thinned(label, owner, before, after, err);
	if (numbered_load(store, before, checkpoint) < 0 || !store_has_files(store, checkpoint))
		return fail(err, "the checkpoint @%" PRId64 " of %s is damaged; --history shows the others", before,
			    owner);
	return before;
}
