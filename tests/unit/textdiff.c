#include "sync/files/textdiff.h"
#include "unit.h"

#define MIDDLE "1\n2\n3\n4\n5\n6\n7\n8\n"

static struct buf text_of(const char *text)
{
	struct buf buf = { 0 };
	buf_puts(&buf, text);
	return buf;
}

static struct hunks diff(const char *old, const char *new)
{
	AUTO(buf) before = text_of(old);
	AUTO(buf) after = text_of(new);
	AUTO(error) err = { 0 };
	struct hunks hunks = { 0 };
	ck_assert_msg(textdiff_compare(&before, &after, &hunks, &err) == 0, "%s", err.text);
	return hunks;
}

static char *apply(const char *old, const char *new, bool first, bool second)
{
	AUTO(buf) before = text_of(old);
	AUTO(hunks) hunks = diff(old, new);
	ck_assert_uint_le(hunks.len, 2);
	struct buf out = { 0 };
	textdiff_apply(&before, &hunks, (bool[]){ first, second }, &out);
	return buf_take(&out);
}

/* NULL for a conflict. */
static char *merge(const char *base, const char *host, const char *ours)
{
	AUTO(buf) common = text_of(base);
	AUTO(buf) outside = text_of(host);
	AUTO(buf) inside = text_of(ours);
	AUTO(buf) out = { 0 };
	AUTO(error) err = { 0 };
	int merged = textdiff_merge(&common, &outside, &inside, &out, &err);
	ck_assert_msg(merged >= 0, "%s", err.text);
	return merged ? buf_take(&out) : NULL;
}

TEST(a_hunk_has_three_lines_of_context_and_counts_its_edits)
{
	AUTO(hunks) hunks = diff(MIDDLE, "1\n2\n3\n4\nx\ny\n6\n7\n8\n");
	ck_assert_uint_eq(hunks.len, 1);
	ck_assert_int_eq(hunks.items[0].old_start, 2);
	ck_assert_int_eq(hunks.items[0].old_lines, 7);
	ck_assert_int_eq(hunks.items[0].new_lines, 8);
	ck_assert_str_eq(hunks.items[0].body.data, " 2\n 3\n 4\n-5\n+x\n+y\n 6\n 7\n 8\n");
	ck_assert_uint_eq(hunks.added, 2);
	ck_assert_uint_eq(hunks.removed, 1);
}

TEST(a_missing_last_newline_is_noted_as_git_does)
{
	AUTO(hunks) hunks = diff("a\n", "a");
	ck_assert_uint_eq(hunks.len, 1);
	ck_assert_str_eq(hunks.items[0].body.data, "-a\n+a\n\\ No newline at end of file\n");
}

TEST(all_hunks_make_the_new_text_and_none_the_old)
{
	static const char *const texts[] = { "",      "\n",          "a",    "a\n",
					     "a\r\n", "\\a\n+b\n-c", MIDDLE, ("a\n" MIDDLE "z") };
	for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
		for (size_t j = 0; j < ARRAY_LEN(texts); j++) {
			assert_made(apply(texts[i], texts[j], true, true), texts[j]);
			assert_made(apply(texts[i], texts[j], false, false), texts[i]);
		}
	}
}

TEST(either_hunk_applies_without_the_other)
{
	assert_made(apply("a\n" MIDDLE "z\n", "b\nc\n" MIDDLE "y", true, false), "b\nc\n" MIDDLE "z\n");
	assert_made(apply("a\n" MIDDLE "z\n", "b\nc\n" MIDDLE "y", false, true), "a\n" MIDDLE "y");
}

TEST(edits_to_separate_lines_merge)
{
	assert_made(merge("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\nD"), "A\nb\nC\nD");
	assert_made(merge("a\r\nb\r\nc\r\n", "b\r\nc\r\n", "a\r\nb\r\n"), "b\r\n");
}

TEST(the_same_edit_on_both_sides_is_made_once)
{
	assert_made(merge(MIDDLE, MIDDLE "9\n", "0\n" MIDDLE "9\n"), "0\n" MIDDLE "9\n");
}

TEST(different_edits_to_one_place_conflict)
{
	assert_made(merge("a\nb\nc\n", "a\nX\nc\n", "a\nY\nc\n"), NULL);
	assert_made(merge("a\nb\nc\n", "a\nc\n", "a\nY\nc\n"), NULL);
	assert_made(merge("a\n", "a\nX\n", "a\nY\n"), NULL);
}

static bool keeps_removed(const char *old, const char *first, const char *second)
{
	AUTO(hunks) ours = diff(old, first);
	AUTO(hunks) theirs = diff(old, second);
	return textdiff_keeps_removed(&ours, &theirs);
}

TEST(a_run_of_removed_lines_is_kept_only_if_none_of_it_is_touched)
{
	ck_assert(keeps_removed("a\nb\nc\n", "a\nY\nc\n", "X\nb\nc\n"));
	ck_assert(keeps_removed("a\n" MIDDLE "z\n", "Y\n" MIDDLE "z\n", "X\n" MIDDLE));
	ck_assert(!keeps_removed("a\nb\nc\n", "a\nY\nc\n", "X\nc\n"));
	ck_assert(!keeps_removed("a\nb\nc\n", "a\nY\nc\n", "X\na\nb\nc\n"));
}

static char *merge_disputed(enum at_conflict choice)
{
	AUTO(buf) base = text_of("a\n" MIDDLE "z\n");
	AUTO(buf) host = text_of("H\n" MIDDLE "Z\n");
	AUTO(buf) ours = text_of("S\n" MIDDLE "z\n");
	AUTO(error) err = { 0 };
	struct buf out = { 0 };
	ck_assert_int_eq(textdiff_merge_with(choice, &base, &host, &ours, &out, &err), 1);
	return buf_take(&out);
}

TEST(a_conflict_is_settled_or_marked_in_its_own_hunk_alone)
{
	AUTO_FREE char *taken = merge_disputed(CONFLICT_TAKES_SANDBOX);
	AUTO_FREE char *marked = merge_disputed(CONFLICT_IS_MARKED);
	ck_assert_str_eq(taken, "S\n" MIDDLE "Z\n");
	ck_assert_str_eq(marked, "<<<<<<< host\nH\n=======\nS\n>>>>>>> sandbox\n" MIDDLE "Z\n");
}

static bool has_markers(const char *merged, const char *both)
{
	AUTO(buf) result = text_of(merged);
	AUTO(buf) side = text_of(both);
	return textdiff_has_markers(&result, &side, &side);
}

TEST(markers_count_unless_the_sides_had_them)
{
	ck_assert(has_markers("a\r\n=======\r\n", "a\r\n"));
	ck_assert(has_markers("a\n>>>>>>>", "a\n"));
	ck_assert(has_markers("<<<<<<< x\n<<<<<<< host\n", "<<<<<<< x\n"));
	ck_assert(!has_markers("<<<<<<< x\n", "<<<<<<< x\n"));
	ck_assert(!has_markers("One\n=======\nTwo\n=======\n", "One\n=======\n"));
	ck_assert(!has_markers("========\n <<<<<<< x\n", ""));
}
