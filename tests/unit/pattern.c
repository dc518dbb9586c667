#include "base/pattern.h"
#include "unit.h"

#define assert_covers(pattern, path) ck_assert(pattern_covers(pattern, path, false))
#define assert_misses(pattern, path) ck_assert(!pattern_covers(pattern, path, false))

TEST(a_name_matches_a_whole_component_at_any_depth)
{
	assert_covers("build", "build");
	assert_covers("build", "src/build");
	assert_covers("build", "src/build/out.o");
	assert_misses("build", "rebuild");
	assert_misses("build", "builder/x");
	assert_covers("src/gen", "lib/src/gen/x");
}

TEST(a_leading_slash_or_dot_anchors_at_the_root)
{
	assert_covers("/build", "build/x");
	assert_misses("/build", "src/build");
	assert_covers("./build", "build");
	assert_misses("./build", "src/build");
}

TEST(a_trailing_slash_means_directories_and_their_contents)
{
	ck_assert(pattern_covers("build/", "build", true));
	assert_misses("build/", "build");
	assert_covers("build/", "build/x");
	ck_assert(pattern_covers("build/***", "build", true));
	assert_covers("build/***", "build/a/b");
}

TEST(single_wildcards_stop_at_a_slash)
{
	assert_covers("*.o", "src/a.o");
	assert_covers("*", ".hidden");
	assert_misses("*.o", "a.out");
	assert_misses("/a*c", "ab/c");
	assert_covers("a?c", "abc");
	assert_misses("a?c", "a/c");
	assert_misses("a[!b]c", "a/c");
}

TEST(two_stars_cross_any_number_of_directories)
{
	assert_covers("/a**c", "ab/c");
	assert_covers("a/**/z", "a/z");
	assert_covers("a/**/z", "a/b/c/z");
	assert_misses("a/**/z", "a/bz");
	assert_covers("**/z", "z");
	assert_covers("a/**", "a/b/c");
}

TEST(brackets_hold_ranges_classes_and_negations)
{
	assert_covers("[a-c]x", "bx");
	assert_misses("[a-c]x", "dx");
	assert_covers("[!a-c]x", "dx");
	assert_covers("[[:digit:]]x", "7x");
	assert_covers("[]]x", "]x");
}

TEST(brackets_end_where_they_are_closed)
{
	assert_covers("a[\\]]", "a]");
	assert_covers("a[x\\]y]", "ay");
	assert_misses("a[!\\]]", "a]");
	assert_covers("a[\\\\]", "a\\");
	assert_covers("a[b\\]", "a[b]");
	assert_covers("a[[:]", "a:");
	assert_covers("[[:]x[a:]", "[xa");
}

TEST(an_escaped_or_unclosed_wildcard_is_plain_text)
{
	assert_covers("a\\*", "a*");
	assert_misses("a\\*", "ab");
	assert_covers("a[b", "a[b");
	assert_covers("a\\", "a\\");
}

/* Backtracking would not finish this in a lifetime. */
TEST(many_stars_against_a_long_name_come_to_an_end)
{
	AUTO(buf) pattern = { 0 };
	AUTO(buf) path = { 0 };
	for (int i = 0; i < 100; i++) {
		buf_puts(&pattern, "**a");
		buf_puts(&path, "aaaaaaaaa/");
	}
	buf_puts(&pattern, "b");
	assert_misses(pattern.data, path.data);
}

TEST(the_first_covering_pattern_is_named)
{
	AUTO(strv) patterns = { 0 };
	ck_assert_ptr_null(patterns_cover(&patterns, "a.o", false));
	strv_add_all(&patterns, ARGV("*.c", "*.o", "a*"));
	ck_assert_pstr_eq(patterns_cover(&patterns, "a.o", false), "*.o");
	ck_assert_ptr_null(patterns_cover(&patterns, "b.h", false));
}
