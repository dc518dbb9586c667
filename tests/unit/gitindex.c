#include "sync/git/index.h"
#include "unit.h"

TEST(a_raw_difference_has_five_words)
{
	AUTO(strv) words = { 0 };
	ck_assert(index_diff_split_line(":000000 100644 0000 12ef A", &words));
	assert_made(joined(&words), "000000|100644|0000|12ef|A|");
}

static const char *const malformed[] = {
	"",
	":",
	"x100644 100644 12 34 M",
	":100644 100644 12 34",
	":100644 100644  34 M",
	":100644 100644 12 --all M",
	":100644 1\tother 12 34 M",
};

TEST_EACH(a_raw_difference_of_another_form_is_refused, malformed)
{
	AUTO(strv) words = { 0 };
	ck_assert(!index_diff_split_line(malformed[row], &words));
}
