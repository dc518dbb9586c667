#include "cmd/ui/ignored.h"

#include "base/escape.h"
#include "base/text.h"

/* Up to this many paths each get a line, and past twice as many lines the rest are only counted. */
enum { SPELLED_OUT = 6 };

static char *label_of(const struct change *change)
{
	AUTO_FREE char *safe = escape_path(change->path);
	return xasprintf("%s%s", safe, S_ISDIR(change_mode(change)) ? "/" : "");
}

/* 0 if they can share a line. A deletion never hides among other changes. */
static int compare_kinds(const struct change *a, const struct change *b)
{
	int order = strcmp(a->ignored_by, b->ignored_by);
	return order ? order : !a->ours.mode - !b->ours.mode;
}

static int by_pattern(const void *left, const void *right)
{
	const struct change *a = *(const struct change *const *)left;
	const struct change *b = *(const struct change *const *)right;
	int order = compare_kinds(a, b);
	return order ? order : (a > b) - (a < b);
}

static void print_line(const struct view *view, const struct change *first, size_t count)
{
	AUTO_FREE char *label = count > 1 ? escape_path(first->ignored_by) : label_of(first);
	view_printf(view, STYLE_FAINT, "! %s (ignored%s", label, first->ours.mode ? "" : ", deleted");
	if (count > 1)
		view_printf(view, STYLE_FAINT, ", in %zu places", count);
	view_printf(view, STYLE_FAINT, ")");
	view_end_line(view);
}

void list_ignored(const struct view *view, const struct changes *changes, bool only_chosen)
{
	VEC(const struct change *) all = { 0 };
	vec_each(change, changes)
		if (change_is_shown_as_ignored(change) && (change->chosen || !only_chosen))
			vec_push(&all, change);
	bool folds = all.len > SPELLED_OUT;
	if (folds)
		vec_sort(&all, by_pattern);

	size_t next = 0;
	for (int lines = 0; next < all.len && lines < 2 * SPELLED_OUT; lines++) {
		size_t first = next++;
		while (folds && next < all.len && compare_kinds(all.items[next], all.items[first]) == 0)
			next++;
		print_line(view, all.items[first], next - first);
	}
	if (next < all.len) {
		view_printf(view, STYLE_FAINT, "! and %zu more (ignored; --json lists all)", all.len - next);
		view_end_line(view);
	}
	free(all.items);
}

char *ignored_summary(const struct changes *changes, bool (*counts)(const struct change *))
{
	const struct change *first = NULL;
	size_t count = 0;
	vec_each(change, changes)
		if (change->ignored_by && counts(change) && !count++)
			first = change;
	AUTO_FREE char *label = first ? label_of(first) : NULL;
	return count > 1 ? xasprintf("%s and %zu more", label, count - 1) : take_ptr(&label);
}
