#include "base/path.h"
#include "unit.h"

TEST(joining_puts_one_slash_between_two_parts)
{
	assert_made(path_join("a", "b"), "a/b");
	assert_made(path_join("/", "b"), "/b");
	assert_made(path_join("a/", "b"), "a/b");
	assert_made(path_join("", "b"), "b");
	assert_made(path_join("a", ""), "a");
}

TEST(a_pushed_component_can_be_taken_back)
{
	AUTO(buf) path = { 0 };
	ck_assert_uint_eq(path_push(&path, "a"), 0);
	size_t before = path_push(&path, "b");
	ck_assert_str_eq(path.data, "a/b");
	buf_truncate(&path, before);
	ck_assert_str_eq(path.data, "a");
}

TEST(an_absolute_path_has_no_dots_or_spare_slashes)
{
	assert_made(path_absolute("/base", "a"), "/base/a");
	assert_made(path_absolute("/base", "/a//b/./c/"), "/a/b/c");
	assert_made(path_absolute("/base/dir", "../a"), "/base/a");
	assert_made(path_absolute("/base", "."), "/base");
	assert_made(path_absolute("/base", ".../..a"), "/base/.../..a");
}

TEST(no_path_climbs_above_the_root)
{
	assert_made(path_absolute("/base", "../../.."), "/");
	assert_made(path_absolute("/", "../etc"), "/etc");
}

TEST(a_path_lies_below_whole_components_only)
{
	ck_assert_pstr_eq(path_below("/a/b/c", "/a"), "b/c");
	ck_assert_pstr_eq(path_below("/a", "/a"), "");
	ck_assert_pstr_eq(path_below("/a", "/"), "a");
	ck_assert_pstr_eq(path_below("a/b", ""), "a/b");
	ck_assert_ptr_null(path_below("/ab", "/a"));
	ck_assert_ptr_null(path_below("/a", "/a/b"));
}

TEST(a_directory_is_within_itself_but_not_inside)
{
	ck_assert(path_within("/a", "/a"));
	ck_assert(!path_inside("/a", "/a"));
	ck_assert(!path_inside("/", "/"));
	ck_assert(path_inside("/a/b", "/a"));
}

TEST(a_path_splits_into_parent_and_name)
{
	ck_assert_str_eq(path_name("/a/b"), "b");
	ck_assert_str_eq(path_name("b"), "b");
	assert_made(path_parent("/a/b"), "/a");
	assert_made(path_parent("a/b"), "a");
	assert_made(path_parent("/a"), "/");
	assert_made(path_parent("/"), "/");
	assert_made(path_parent("a"), "");
}

TEST(a_directory_sorts_directly_before_its_contents)
{
	static const char *const sorted[] = {
		"a", "a/b", "a/b/c", "a/\xff", "a\x01", "a b", "a.c", "b", "\xc3\xa9"
	};
	for (size_t i = 0; i < ARRAY_LEN(sorted); i++) {
		for (size_t j = 0; j < ARRAY_LEN(sorted); j++) {
			int order = path_compare(sorted[i], sorted[j]);
			ck_assert_msg((order < 0) == (i < j) && (order > 0) == (i > j), "%zu and %zu", i, j);
		}
	}
}

TEST(only_the_home_itself_is_abbreviated)
{
	assert_made(path_abbreviate("/home/me/app", "/home/me"), "~/app");
	assert_made(path_abbreviate("/home/me", "/home/me"), "~");
	assert_made(path_abbreviate("/home/meg", "/home/me"), "/home/meg");
	assert_made(path_abbreviate("/usr", "/"), "/usr");
}
