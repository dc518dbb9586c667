#include "config/ini.h"
#include "config/embedded.h"
#include "unit.h"

static struct policy read_text(const char *text)
{
	struct policy policy = { .home = "/home/me", .cwd = "/cwd" };
	AUTO(error) err = { 0 };
	ck_assert_msg(policy_read_ini(&policy, text, (struct ini_source){ "config", RANK_CONFIG }, &err) == 0, "%s",
		      err.text);
	return policy;
}

static char *sources_in(const char *text)
{
	AUTO(policy) policy = read_text(text);
	AUTO(strv) sources = { 0 };
	vec_each(mount, &policy.mounts)
		strv_add(&sources, mount->source);
	return joined(&sources);
}

TEST(repeated_keys_add_and_remember_their_line)
{
	AUTO(policy) policy = read_text("[mounts]\nro = ~/a\n\nro = /b:/c\n");
	ck_assert_uint_eq(policy.mounts.len, 2);
	ck_assert_str_eq(policy.mounts.items[0].source, "/home/me/a");
	ck_assert_str_eq(policy.mounts.items[1].dest, "/c");
	ck_assert_str_eq(policy.mounts.items[1].origin.label, "config:4");
}

TEST(the_key_says_what_a_missing_source_means)
{
	AUTO(policy) policy = read_text("[mounts]\nrw = /a\nrw-require = /b\nrw-create = /c\n");
	ck_assert_uint_eq(policy.mounts.len, 3);
	ck_assert_int_eq(policy.mounts.items[0].if_missing, MISSING_SKIP);
	ck_assert_int_eq(policy.mounts.items[1].if_missing, MISSING_FAIL);
	ck_assert_int_eq(policy.mounts.items[2].if_missing, MISSING_CREATE);
}

TEST(a_path_whose_variable_is_not_set_names_no_place)
{
	unsetenv("DATA");
	assert_made(sources_in("[mounts]\nrw-create = /tmp/$DATA\nrw-create = //tmp/$DATA\n"),
		    "tmp/$DATA (a variable in it is not set)|tmp/$DATA (a variable in it is not set)|");

	AUTO(policy) policy = { .home = "/home/me", .cwd = "/cwd" };
	AUTO(error) err = { 0 };
	struct ini_source source = { "config", RANK_CONFIG };
	ck_assert_int_eq(policy_read_ini(&policy, "[mounts]\nro = /a://$DATA\n", source, &err), -1);
	assert_has(err.text, "'//$DATA' names a variable that is not set");
}

TEST(an_indented_key_continues_nothing)
{
	assert_made(sources_in("[mounts]\nro = /a\n\tro = /b\n  ro = /c\n"), "/a|/b|/c|");
}

TEST(a_comment_needs_a_space_before_it)
{
	assert_made(sources_in("# x\n; y\n[mounts] ; z\nro = /a ; note\nro = /b # note\nro = /c;d#e\n"),
		    "/a|/b|/c;d#e|");
}

TEST(quotes_around_a_value_are_not_part_of_it)
{
	assert_made(sources_in("[mounts]\nro = \"/a b\"\nro = '/c'\nro = /it's\n"), "/a b|/c|/it's|");
}

/* inih's own buffer ends near 200 bytes; each length puts the cut somewhere else among the spaces. */
TEST(a_long_line_is_one_whole_value)
{
	AUTO(buf) path = { 0 };
	buf_puts(&path, "/a");
	while (path.len < 600) {
		buf_puts(&path, path.len % 7 ? "x" : "  =");
		AUTO_FREE char *text = xasprintf("[mounts]\nro = %s\nro = /next\n", path.data);
		AUTO_FREE char *wanted = xasprintf("%s|/next|", path.data);
		assert_made(sources_in(text), wanted);
	}
}

TEST(a_switch_can_be_turned_on_and_off_again)
{
	AUTO(policy)
	policy = read_text("[mounts]\nhome = yes\n[env]\nclear = true\nclear = off\n[run]\nlog = false\n");
	ck_assert(policy.mount_home);
	ck_assert(!policy.clear_env);
	ck_assert(policy.no_log);
}

TEST(a_variable_is_split_at_its_first_equals_sign)
{
	AUTO(policy) policy = read_text("[env]\nset = FLAGS=-DA=1 -g\n");
	ck_assert_uint_eq(policy.env.len, 1);
	ck_assert_str_eq(policy.env.items[0].text, "FLAGS=-DA=1 -g");
}

TEST(a_size_has_a_binary_unit)
{
	AUTO(policy) policy = read_text("[sync]\nundo-limit = 3G\n");
	ck_assert_int_eq(policy.undo_limit, 3LL << 30);
}

TEST(the_template_lets_nothing_out)
{
	AUTO(policy) policy = read_text(shipped_config);
	ck_assert_uint_eq(policy.mounts.len, 0);
	ck_assert_int_eq(policy.network.value, NETWORK_NONE);
	ck_assert(!policy.mount_home);
}

static const struct {
	const char *text;
	const char *place;
	const char *complaint;
} mistakes[] = {
	{ "[mounts]\n\nr0 = /a\n", "config:3: ", "unknown key 'r0'" },
	{ "[run]\nmount-ro = /a\n", "config:2: ", "did you mean 'ro' in [mounts]?" },
	{ "ro = /a\n", "config:1: ", "before any section" },
	{ "[mounts\nro = /a\n", "config:1: ", "neither" },
	{ "[mounts]\nnonsense\nalso = bad\n", "config:2: ", "neither" },
	{ "[mounts]\nro =\n", "config:2: ", "empty" },
	{ "[mounts]\nro = relative\n", "config:2: ", "not a full path" },
	{ "[mounts]\nhome = perhaps\n", "config:2: ", "true or false" },
	{ "[env]\nset = NAME\n", "config:2: ", "second part" },
	{ "[sync]\nundo-limit = 9999999T9\n", "config:2: ", "not a size" },
	{ "[sync]\nundo-limit = 99999999T\n", "config:2: ", "not a size" },
};

TEST_EACH(a_bad_line_is_reported_with_its_place, mistakes)
{
	AUTO(policy) policy = { .home = "/home/me", .cwd = "/cwd" };
	AUTO(error) err = { 0 };
	ck_assert_int_eq(
		policy_read_ini(&policy, mistakes[row].text, (struct ini_source){ "config", RANK_CONFIG }, &err),
		-1);
	assert_has(err.text, mistakes[row].place);
	assert_has(err.text, mistakes[row].complaint);
}
