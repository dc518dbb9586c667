#include "sync/git/gitconfig.h"
#include "unit.h"

static bool parse(struct gitconfig *config, const char *text)
{
	AUTO(buf) bytes = { 0 };
	buf_puts(&bytes, text);
	return gitconfig_parse(config, &bytes);
}

static const struct {
	const char *text;
	const char *key;
	const char *value;
} readings[] = {
	{ "[Core]\n\tHooksPath = x\n", "core.hookspath", "x" },
	{ "\xef\xbb\xbf[core]\r\npager = a b \r\n", "core.pager", "a b" },
	{ "[core] pager = x", "core.pager", "x" },
	{ "[user][core]pager=x", "core.pager", "x" },
	{ "[core]\nbare\n", "core.bare", "true" },
	{ "[remote \"Up\\\"s\"]\nurl = x", "remote.Up\"s.url", "x" },
	{ "[Remote.Old]\nurl = x", "remote.old.url", "x" },
	{ "[a]\nb = \"x ; y\" # z", "a.b", "x ; y" },
	{ "[a]\nb = one\\\n[c]\\ttwo", "a.b", "one[c]\ttwo" },
	{ "[a]\nb = x ; y\\\nc = z", "a.c", "z" },
	{ "[a]\nb = 1\nb = 2", "a.b", "2" },
};

TEST_EACH(a_config_reads_as_git_reads_it, readings)
{
	AUTO(gitconfig) config = { 0 };
	ck_assert(parse(&config, readings[row].text));
	ck_assert_pstr_eq(gitconfig_value(&config, readings[row].key), readings[row].value);
}

static const char *const broken[] = { "[core", "[]", "[a \"b]", "[a]\nb = \"x", "[a]\nb = \\q", "[a]\nb c", "= x" };

TEST_EACH(what_git_refuses_is_refused, broken)
{
	AUTO(gitconfig) config = { 0 };
	ck_assert(!parse(&config, broken[row]));
}

TEST(a_config_with_a_nul_byte_is_refused)
{
	static const char text[] = "[user]\nname = x\0\n[core]\npager = y\n";
	AUTO(buf) bytes = { 0 };
	AUTO(gitconfig) config = { 0 };
	buf_add(&bytes, text, sizeof(text) - 1);
	ck_assert(!gitconfig_parse(&config, &bytes));
}
