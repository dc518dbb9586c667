#include "config/expand.h"
#include "unit.h"

TEST(a_tilde_is_the_home_only_as_the_first_component)
{
	assert_made(expand_home("~", "/home/me"), "/home/me");
	assert_made(expand_home("~/a", "/home/me"), "/home/me/a");
	assert_made(expand_home("~other/a", "/home/me"), "~other/a");
	assert_made(expand_home("/a/~/$HOME", "/home/me"), "/a/~/$HOME");
}

TEST(variables_expand_with_or_without_braces)
{
	setenv("DATA_1", "/data", 1);
	assert_made(expand_path("$DATA_1/a", "/home/me"), "/data/a");
	assert_made(expand_path("~/x${DATA_1}y", "/home/me"), "/home/me/x/datay");
}

TEST(a_value_is_not_expanded_again)
{
	setenv("DATA", "~/$HOME", 1);
	assert_made(expand_path("$DATA", "/home/me"), "~/$HOME");
	assert_made(expand_path("~", "/home/$DATA"), "/home/$DATA");
}

TEST(an_unset_or_empty_variable_never_leaves_the_root)
{
	unsetenv("DATA");
	assert_made(expand_path("$DATA/", "/home/me"), NULL);
	setenv("DATA", "", 1);
	assert_made(expand_path("${DATA}/", "/home/me"), NULL);
}

TEST(a_dollar_without_a_name_is_text)
{
	assert_made(expand_path("/a$$b", "/"), "/a$b");
	assert_made(expand_path("/a$", "/"), "/a$");
	assert_made(expand_path("/$1/${}/${open", "/"), "/$1/${}/${open");
}

TEST(a_default_stands_in_for_an_unset_or_empty_variable)
{
	setenv("EMPTY", "", 1);
	setenv("DATA", "/data", 1);
	assert_made(expand_path("${EMPTY:-~/a}/b", "/home/me"), "/home/me/a/b");
	assert_made(expand_path("${DATA:-~}/b", "/home/me"), "/data/b");
	assert_made(expand_defaults("${DATA:-~}/b", "/home/me"), "/home/me/b");
	assert_made(expand_path("${EMPTY:-}/", "/home/me"), NULL);
}
