#include "base/text.h"
#include "unit.h"

TEST(a_prefix_or_suffix_must_match_whole)
{
	ck_assert_pstr_eq(text_after("--flag", "--"), "flag");
	ck_assert_pstr_eq(text_after("--", "--"), "");
	ck_assert_ptr_null(text_after("-", "--"));
	ck_assert(text_ends_with("a.sample", ".sample"));
	ck_assert(text_ends_with("", ""));
	ck_assert(!text_ends_with("sample", ".sample"));
}

TEST(trimming_keeps_the_inner_spaces)
{
	char padded[] = " \ta b \r\n";
	char blank[] = " \n";
	ck_assert_str_eq(text_trim(padded), "a b");
	ck_assert_str_eq(text_trim(blank), "");
}

TEST(a_word_is_found_in_any_letter_case_but_not_abbreviated)
{
	ck_assert_int_eq(text_index(ARGV("auto", "fuse"), "FUSE"), 1);
	ck_assert_int_eq(text_index(ARGV("auto", "fuse"), "fus"), -1);
}

TEST(only_one_is_singular)
{
	ck_assert_str_eq(plural(0), "s");
	ck_assert_str_eq(plural(1), "");
	ck_assert_str_eq(plural(2), "s");
}

static const char *suggest(const char *word)
{
	struct suggestion suggestion = { .word = word };
	suggestion_offer(&suggestion, "sync-in");
	suggestion_offer(&suggestion, "sync-out");
	suggestion_offer(&suggestion, "check-diff");
	return suggestion.best;
}

TEST(the_nearest_candidate_is_suggested_if_any_is_near)
{
	ck_assert_pstr_eq(suggest("snyc-out"), "sync-out");
	ck_assert_pstr_eq(suggest("SYNCIN"), "sync-in");
	ck_assert_pstr_eq(suggest("diff"), "check-diff");
	ck_assert_ptr_null(suggest("frobnicate"));
	ck_assert_ptr_null(suggest(""));
}
