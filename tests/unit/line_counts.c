#include "sync/git/line_counts.h"

#include "unit.h"

static const struct {
	const char *texts[4]; /* the old and the new of the whole edit, and then of the part */
	bool covers_additions;
	bool covers_removals;
} edits[] = {
	{ { "a\n", "a\nb\nc\n", "a\n", "a\nb\n" }, true, true },
	{ { "a\nb\nc\n", "a\n", "a\nb\nc\n", "a\nc\n" }, true, true },
	{ { "a\n", "a\nb\n", "a\n", "a\nsecret\n" }, false, false },
	{ { "a\n", "a\nb\n", "a\n", "a\nb\nb\n" }, false, false },
	{ { "a\ncheck\n", "a\ncheck\nb\n", "a\ncheck\n", "a\n" }, true, false },
	{ { "a\nhost\n", "a\nhost\nb\n", "a\n", "a\nhost\nb\n" }, false, false },
	{ { "a\r\n", "a\r\nb\r\n", "a\n", "a\nb" }, true, true },
	{ { "", "ab\n", "", "a\n" }, false, false },
	{ { "", "", "", "" }, true, true },
};

TEST_EACH(an_edit_covers_another_that_adds_and_removes_no_other_line, edits)
{
	struct buf texts[4];
	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		texts[i] = (struct buf){ (char *)edits[row].texts[i], strlen(edits[row].texts[i]) };
	struct edit whole = { &texts[0], &texts[1] };
	struct edit part = { &texts[2], &texts[3] };
	ck_assert_int_eq(line_counts_cover(whole, part, false), edits[row].covers_additions);
	ck_assert_int_eq(line_counts_cover(whole, part, true), edits[row].covers_removals);
}
