#include "config/argv.h"
#include "unit.h"

static struct policy read_words(const char *const *words)
{
	struct policy policy = { .home = "/home/me", .cwd = "/cwd" };
	AUTO(error) err = { 0 };
	ck_assert_msg(policy_read_argv(&policy, words, &err) == 0, "%s", err.text);
	return policy;
}

#define READ(...) read_words(ARGV(__VA_ARGS__))

TEST(options_may_stand_among_the_projects)
{
	AUTO(policy) policy = READ("a", "--sync-out", "b", "--force");
	ck_assert_int_eq(policy.action, ACTION_SYNC_OUT);
	ck_assert(policy.force);
	assert_made(joined(&policy.projects), "a|b|");
}

TEST(all_that_follows_two_dashes_is_the_command)
{
	AUTO(policy) policy = READ("a", "--", "ls", "--help", "--", "");
	ck_assert_int_eq(policy.action, ACTION_RUN);
	assert_made(joined(&policy.command), "ls|--help|--||");
}

TEST(a_value_follows_a_space_or_an_equals_sign)
{
	AUTO(policy) policy = READ("--sync-out", "--sync-exclude", "-a", "--sync-exclude=b=c");
	assert_made(joined(&policy.sync_exclude), "-a|b=c|");
}

TEST(an_optional_value_never_takes_the_next_word)
{
	AUTO(policy) policy = READ("--allow-net", "app");
	ck_assert_int_eq(policy.network.value, NETWORK_HOST);
	assert_made(joined(&policy.projects), "app|");
}

TEST(the_later_of_two_choices_wins)
{
	AUTO(policy) policy = READ("--backend=fuse", "--allow-net", "--backend", "kernel", "--allow-net=none");
	ck_assert_int_eq(policy.backend.value, BACKEND_KERNEL);
	ck_assert_int_eq(policy.network.value, NETWORK_NONE);
}

TEST(a_typed_mount_is_read_against_the_working_directory_and_must_exist)
{
	AUTO(policy) policy = READ("--mount-ro", "../data/:~/in", "--mount-to-rw", "/a:$b", "/c");
	ck_assert_uint_eq(policy.mounts.len, 2);
	const struct mount_rule *mounts = policy.mounts.items;
	ck_assert_str_eq(mounts[0].source, "/data");
	ck_assert_str_eq(mounts[0].dest, "/home/me/in");
	ck_assert_int_eq(mounts[0].kind, MOUNT_RO);
	ck_assert_int_eq(mounts[0].if_missing, MISSING_FAIL);
	ck_assert_str_eq(mounts[1].source, "/a:$b");
	ck_assert_int_eq(mounts[1].kind, MOUNT_RW);
}

TEST(a_variable_may_be_set_to_nothing_or_to_a_flag)
{
	AUTO(policy) policy = READ("--setenv", "A", "", "--setenv", "B", "--quiet");
	ck_assert_uint_eq(policy.env.len, 2);
	ck_assert_str_eq(policy.env.items[0].text, "A=");
	ck_assert_str_eq(policy.env.items[1].text, "B=--quiet");
}

static const struct {
	const char *words[4];
	const char *complaint;
} mistakes[] = {
	{ { "--snyc-out" }, "did you mean --sync-out?" },
	{ { "--check" }, "did you mean --check-diff?" },
	{ { "-quiet" }, "did you mean --quiet?" },
	{ { "--frobnicate" }, "unknown option --frobnicate" },
	{ { "--sync-out", "--sync-in" }, "one action at a time" },
	{ { "--backend=" }, "needs a value" },
	{ { "--backend=zfs" }, "auto|fuse|kernel" },
	{ { "--mount-ro" }, "needs a value" },
	{ { "--mount-ro", "--allow-net" }, "needs a value" },
	{ { "--mount-ro", "--", "ls" }, "needs a value" },
	{ { "--setenv", "A" }, "needs a value" },
	{ { "--setenv", "A=1", "b" }, "not a variable's name" },
	{ { "--quiet=yes" }, "takes no value" },
	{ { "--mount-ro", "a:b:c" }, "--mount-to-ro" },
	{ { "--mount-ro", "/a:/" }, "over /" },
	{ { "--sync-out", "--patch" }, "--patch does not go with --sync-out" },
	{ { "--sync-out", "--", "ls" }, "runs no command" },
	{ { "--version", "app" }, "takes no project" },
	{ { "" }, "empty" },
};

TEST_EACH(a_mistake_is_a_usage_error_that_says_what_to_do, mistakes)
{
	AUTO(policy) policy = { .home = "/home/me", .cwd = "/cwd" };
	AUTO(error) err = { 0 };
	ck_assert_int_eq(policy_read_argv(&policy, mistakes[row].words, &err), -1);
	ck_assert(err.usage);
	assert_has(err.text, mistakes[row].complaint);
}
