#include "config/options.h"
#include "unit.h"

TEST(no_two_options_share_a_flag_or_a_key)
{
	for (const struct option *option = options; option < options + option_count; option++) {
		ck_assert(option->flag || option->key);
		ck_assert_msg(!option->flag || option_by_flag(option->flag) == option, "--%s", option->flag);
		ck_assert_msg(!option->key || option_by_key(option->key) == option, "%s", option->key);
	}
}

TEST(every_flag_has_a_help_line_and_a_name_for_its_value)
{
	for (const struct option *option = options; option < options + option_count; option++)
		ck_assert_msg(!option->flag || (option->help && !option->operand == (option->arity == ARG_NONE)),
			      "--%s", option->flag);
}

TEST(every_option_that_shapes_a_sandbox_has_a_key)
{
	for (const struct option *option = options; option < options + option_count; option++)
		if (option->group == GROUP_MOUNTS || option->group == GROUP_ENV)
			ck_assert_msg(option->key, "--%s", option->flag);
}
