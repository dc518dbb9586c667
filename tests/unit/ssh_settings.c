#include "grants/ssh/host.h"
#include "grants/ssh/settings.h"
#include "unit.h"

static const struct {
	const char *hops;
	const char *argv;
} jumps[] = {
	{ "gate", "--|gate|" },
	{ "me@corp@gate:2222", "-l|me@corp|-p|2222|--|gate|" },
	{ "a,b:1,[::1]:22", "-J|a,b:1|-p|22|--|::1|" },
	{ "fe80::1", "--|fe80::1|" },
	{ "fe80::1%eth0", "--|fe80::1%eth0|" },
	{ "me@eu:prod:db", "-l|me|--|eu:prod:db|" },
	{ "-oProxyCommand=x", "--|-oProxyCommand=x|" },
};

TEST_EACH(the_last_hop_of_a_jump_is_the_destination, jumps)
{
	struct ssh_host host = { .hostname = "far", .port = "22" };
	AUTO(strv) argv = { 0 };
	settings_jump(&host, "ssh", jumps[row].hops, &argv);
	AUTO_FREE char *wanted = xasprintf("ssh|-o|ControlMaster=no|-W|[far]:22|%s", jumps[row].argv);
	assert_made(joined(&argv), wanted);
}

TEST(a_token_is_expanded_once)
{
	struct ssh_host host = { .hostname = "fe80::1%p", .port = "22" };
	assert_made(settings_expand(&host, "nc %h %p %%p %z %"), "nc fe80::1%p 22 %p %z %");
}

TEST(the_token_for_a_key_alias_falls_back_on_the_name_that_was_typed)
{
	struct ssh_host host = { .alias = "typed", .hostname = "real", .key_name = "real" };
	assert_made(settings_expand(&host, "%k"), "typed");
}

static const struct {
	const char *line;
	const char *files;
} file_lists[] = {
	{ "files /a b/c ~/d /e", "/a b/c|/home/d|/e|" },
	{ "files none", "" },
	{ "other /a", "" },
};

TEST_EACH(a_list_of_files_is_split_where_a_path_starts, file_lists)
{
	AUTO(strv) lines = { 0 };
	AUTO(strv) files = { 0 };
	strv_add(&lines, file_lists[row].line);
	settings_files(&lines, "files", "/home", &files);
	assert_made(joined(&files), file_lists[row].files);
}

TEST(only_harmless_settings_that_are_not_the_default_are_copied)
{
	AUTO(strv) lines = { 0 };
	AUTO(strv) defaults = { 0 };
	AUTO(strv) copied = { 0 };
	strv_add_all(&lines, ARGV("compression yes", "ciphers a,b", "localcommand x", "macsx y", "sendenv LANG"));
	strv_add(&defaults, "ciphers a,b");
	settings_copy_harmless(&lines, &defaults, &copied);
	assert_made(joined(&copied), "compression yes|sendenv LANG|");
}

TEST(a_known_key_keeps_its_marker_and_loses_its_names)
{
	AUTO(ssh_host) host = { 0 };
	for (const char *const *line = ARGV(
		     "# Host a found", "", "a,b \t kind YWJj comment",
		     "@revoked * kind YQ==", "@unknown * kind YQ==", "@cert-authority *.test kind YWI=", "a kind");
	     *line; line++)
		known_hosts_add(&host, *line);
	ck_assert_str_eq(host.known_lines.data, "* kind YWJj\n@revoked * kind YQ==\n@cert-authority * kind YWI=\n");
	ck_assert_uint_eq(host.known.len, 3);
	ck_assert_str_eq(host.known.items[0].blob.data, "abc");
	ck_assert_str_eq(host.known.items[1].blob.data, "a");
	ck_assert_int_eq(host.known.items[2].trust, TRUST_AUTHORITY);
}
