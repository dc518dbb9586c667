#include "sync/git/gitdir.h"
#include "unit.h"

static const struct {
	const char *path;
	enum gitdir_role role;
} roles[] = {
	{ "HEAD", ROLE_REFS },
	{ "refs/heads/config", ROLE_REFS },
	{ "refs/heads/main.lock", ROLE_TEMPORARY },
	{ "index", ROLE_INDEX },
	{ "objects/pack/x.pack", ROLE_OBJECTS },
	{ "objects/info/alternates", ROLE_FILE },
	{ "hooks/x.lock", ROLE_FILE },
	{ "rebase-merge/done", ROLE_OPERATION },
	{ "MERGE_HEAD", ROLE_OPERATION },
	{ "MERGE_MSG", ROLE_OPERATION_DATA },
	{ "COMMIT_EDITMSG", ROLE_TEMPORARY },
	{ "config", ROLE_FILE },
};

TEST_EACH(each_name_in_a_git_directory_has_its_role, roles)
{
	ck_assert_int_eq(gitdir_role(roles[row].path), roles[row].role);
}

TEST(hooks_are_dangerous_in_any_letter_case_and_samples_are_not)
{
	ck_assert_ptr_nonnull(gitdir_danger("hooks/pre-commit", false));
	ck_assert_ptr_nonnull(gitdir_danger("HOOKS/pre-commit", false));
	ck_assert_ptr_nonnull(gitdir_danger("hooks", false));
	ck_assert_ptr_null(gitdir_danger("hooks", true));
	ck_assert_ptr_null(gitdir_danger("hooks/pre-commit.sample", false));
}

static const struct {
	const char *old;
	const char *new;
	const char *risky;
} edits[] = {
	{ "[core]pager=a", "[user]name=x\n[core]pager=a", NULL },
	{ "", "[remote \"o\"]url=git@host:x\nfetch=+a:b", NULL },
	{ "", "[remote \"o\"]url=https://[::1]/x", NULL },
	{ "", "[remote \"o\"]url=ext::sh", "remote.o.url" },
	{ "", "[remote \"o\"]url=ext::sh https://x", "remote.o.url" },
	{ "", "[remote \"o\"]url=helper://x", "remote.o.url" },
	{ "", "[remote \"o\"]url=ssh://-oProxyCommand=x", "remote.o.url" },
	{ "", "[remote \"o\"]pushurl=x", "remote.o.pushurl" },
	{ "", "[branch \"b\"]remote=ext::sh", "branch.b.remote" },
	{ "[core]pager=a", "[core]pager=b", "core.pager" },
	{ "[core]pager=a", "", "core.pager" },
	{ "[core]pager=a\npager=b", "[core]pager=b\npager=a", "core.pager" },
	{ "[core]bare=false", "[core]bare=true", "core.bare" },
};

static void parse(struct gitconfig *config, const char *text)
{
	AUTO(buf) bytes = { 0 };
	buf_puts(&bytes, text);
	ck_assert(gitconfig_parse(config, &bytes));
}

TEST_EACH(only_keys_known_to_be_harmless_may_change, edits)
{
	AUTO(gitconfig) old = { 0 };
	AUTO(gitconfig) new = { 0 };
	parse(&old, edits[row].old);
	parse(&new, edits[row].new);
	ck_assert_pstr_eq(gitdir_risky_key(&old, &new, false), edits[row].risky);
}
