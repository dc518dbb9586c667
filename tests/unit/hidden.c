#include "state/hide_patterns.h"
#include "unit.h"

static bool covers(const char *pattern, const char *path)
{
	AUTO(strv) patterns = { 0 };
	strv_add(&patterns, pattern);
	return hidden_covers(&patterns, path, false);
}

TEST(a_pattern_does_not_reach_into_a_git_directory)
{
	ck_assert(!covers("config", ".git/config"));
	ck_assert(!covers("config", "a.git/b/.git/config"));
	ck_assert(covers("config", "a.git/config"));
	ck_assert(covers("config", "config/.git/HEAD"));
}

TEST(a_git_directory_can_be_hidden_whole)
{
	ck_assert(covers("/.git/", ".git/objects/ab"));
	ck_assert(!covers("/.git", "lib/.git/HEAD"));
	ck_assert(covers(".git", "lib/.git/HEAD"));
}
