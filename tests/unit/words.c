#include "base/words.h"
#include "unit.h"

TEST(blanks_part_words_except_between_quotes)
{
	AUTO(strv) words = { 0 };
	ck_assert(words_split(&words, " a\t'b \"c' --d=\"e f\"g '' $x;\\ "));
	assert_made(joined(&words), "a|b \"c|--d=e fg||$x;\\|");
	ck_assert(!words_split(&words, "it's"));
}

TEST(a_value_is_not_searched_for_marks)
{
	assert_made(words_fill("@A@ @B@ @C@", ARGV("@A@", "@B@", "@B@", "b")), "@B@ b @C@");
}
