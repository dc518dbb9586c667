#include "sync/git/line_counts.h"

#include <string.h>

#include "base/vec.h"

struct line {
	const char *start;
	size_t len;
	int in_whole; /* 1 in the new text, and -1 in the old */
	int in_part;
};

NAMED_VEC(lines, struct line);

static void lines_free(struct lines *lines)
{
	free(lines->items);
}

static void add_lines(struct lines *lines, const struct buf *text, int in_whole, int in_part)
{
	for (size_t at = 0; at < text->len;) {
		const char *start = text->data + at;
		const char *newline = memchr(start, '\n', text->len - at);
		size_t len = newline ? (size_t)(newline - start) : text->len - at;
		vec_push(lines, (struct line){ start, len - (len && start[len - 1] == '\r'), in_whole, in_part });
		at += len + 1;
	}
}

static int compare_lines(const void *a, const void *b)
{
	const struct line *first = a;
	const struct line *second = b;
	if (first->len != second->len)
		return first->len < second->len ? -1 : 1;
	return memcmp(first->start, second->start, first->len);
}

bool line_counts_cover(struct edit whole, struct edit part, bool with_removals)
{
	AUTO(lines) lines = { 0 };
	add_lines(&lines, whole.old, -1, 0);
	add_lines(&lines, whole.new, 1, 0);
	add_lines(&lines, part.old, 0, -1);
	add_lines(&lines, part.new, 0, 1);
	vec_sort(&lines, compare_lines);

	int in_whole = 0;
	int in_part = 0;
	vec_each(line, &lines) {
		in_whole += line->in_whole;
		in_part += line->in_part;
		if (line != vec_last(&lines) && compare_lines(line, line + 1) == 0)
			continue;
		if (in_part > 0 ? in_part > in_whole : with_removals && in_part < 0 && in_part < in_whole)
			return false;
		in_whole = in_part = 0;
	}
	return true;
}
