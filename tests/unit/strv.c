#include "unit.h"

TEST(a_list_ends_in_null_as_it_grows_and_shrinks)
{
	AUTO(strv) list = { 0 };
	for (size_t i = 0; i < 100; i++) {
		strv_take(&list, xasprintf("%zu", i));
		ck_assert_ptr_null(list.items[i + 1]);
	}
	strv_remove(&list, 99);
	strv_remove(&list, 0);
	ck_assert_uint_eq(list.len, 98);
	ck_assert_str_eq(list.items[0], "1");
	ck_assert_ptr_null(list.items[98]);
}

TEST(an_empty_list_can_be_searched_sorted_and_copied)
{
	AUTO(strv) empty = { 0 };
	AUTO(strv) copy = { 0 };
	strv_sort(&empty);
	strv_extend(&copy, &empty);
	ck_assert(!strv_has(&empty, ""));
	assert_made(joined(&copy), "");
}

TEST(a_list_sorts_by_bytes_and_finds_whole_strings)
{
	AUTO(strv) list = { 0 };
	strv_add_all(&list, ARGV("b", "ab", "B"));
	strv_sort(&list);
	assert_made(joined(&list), "B|ab|b|");
	ck_assert(strv_has(&list, "ab"));
	ck_assert(!strv_has(&list, "a"));
}

TEST(a_last_separator_starts_no_field)
{
	AUTO(strv) list = { 0 };
	strv_split(&list, "a::b:", 5, ':');
	strv_split(&list, "c:dropped", 3, ':');
	assert_made(joined(&list), "a||b|c|d|");
}

TEST(packed_strings_split_back_into_the_same_list)
{
	AUTO(strv) list = { 0 };
	AUTO(strv) again = { 0 };
	AUTO(buf) packed = { 0 };
	strv_add_all(&list, ARGV("", "a\nb", ""));
	strv_pack(&list, '\0', &packed);
	strv_split(&again, packed.data, packed.len, '\0');
	assert_made(joined(&again), "|a\nb||");
}
