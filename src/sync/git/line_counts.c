#include "sync/git/line_counts.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/vec.h"

enum text { WHOLE_OLD, WHOLE_NEW, PART_OLD, PART_NEW, TEXT_COUNT };

struct line {
	const char *start;
	size_t len;
	enum text text;
	size_t number;
	size_t in_whole[2]; /* for a part's line, its number in the old and the new whole; 0 if that cannot be told
			     */
};

NAMED_VEC(lines, struct line);

static void lines_free(struct lines *lines)
{
	free(lines->items);
}

static void add_lines(struct lines *lines, const struct buf *text, enum text which)
{
	for (size_t at = 0; at < text->len;) {
		const char *start = text->data + at;
		const char *newline = memchr(start, '\n', text->len - at);
		size_t len = newline ? (size_t)(newline - start) : text->len - at;
		vec_push(lines,
			 (struct line){ start, len - (len && start[len - 1] == '\r'), which, lines->len + 1 });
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

static int by_number(const void *a, const void *b)
{
	return ((const struct line *)a)->number < ((const struct line *)b)->number ? -1 : 1;
}

static int by_contents(const void *a, const void *b)
{
	int order = compare_lines(a, b);
	return order ? order : by_number(a, b);
}

/* Which blank line or bracket of one text is which of another cannot be told. */
static bool has_word(const struct line *line)
{
	for (size_t i = 0; i < line->len; i++)
		if (isalnum((unsigned char)line->start[i]))
			return true;
	return false;
}

/* For equal lines, in order. Where two texts have as many, the first is the first, and so on. */
static void pair_lines(struct line *equal, const long counts[TEXT_COUNT])
{
	struct line *first[TEXT_COUNT] = { equal };
	for (int text = 1; text < TEXT_COUNT; text++)
		first[text] = first[text - 1] + counts[text - 1];
	for (int part = PART_OLD; part <= PART_NEW; part++)
		for (int whole = WHOLE_OLD; whole <= WHOLE_NEW; whole++)
			for (long i = 0; counts[part] == counts[whole] && i < counts[part]; i++)
				first[part][i].in_whole[whole] = first[whole][i].number;
}

/* Whether each two lines that follow in the text, and are the other way round in one side, follow in the other. */
static bool has_known_order(const struct lines *lines, enum text text)
{
	const struct line *last[2] = { NULL, NULL };
	vec_each(line, lines)
		for (int side = 0; line->text == text && side < 2; side++) {
			const struct line *before = last[side];
			if (!line->in_whole[side])
				continue;
			if (before && before->in_whole[side] > line->in_whole[side] &&
			    !(before->in_whole[!side] && before->in_whole[!side] < line->in_whole[!side]))
				return false;
			last[side] = line;
		}
	return true;
}

bool line_counts_cover(struct edit whole, struct edit part, bool with_removals)
{
	AUTO(lines) lines = { 0 };
	add_lines(&lines, whole.old, WHOLE_OLD);
	add_lines(&lines, whole.new, WHOLE_NEW);
	add_lines(&lines, part.old, PART_OLD);
	add_lines(&lines, part.new, PART_NEW);
	vec_sort(&lines, by_contents);

	for (size_t at = 0; at < lines.len;) {
		struct line *equal = &lines.items[at];
		long counts[TEXT_COUNT] = { 0 };
		for (; at < lines.len && compare_lines(equal, &lines.items[at]) == 0; at++)
			counts[lines.items[at].text]++;
		long in_whole = counts[WHOLE_NEW] - counts[WHOLE_OLD];
		long in_part = counts[PART_NEW] - counts[PART_OLD];
		if (in_part > 0 ? in_part > in_whole : with_removals && in_part < 0 && in_part < in_whole)
			return false;
		if (has_word(equal))
			pair_lines(equal, counts);
	}
	vec_sort(&lines, by_number);
	return has_known_order(&lines, PART_NEW) && (!with_removals || has_known_order(&lines, PART_OLD));
}
