#include "sync/git/gitdir.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/text.h"

const char *const gitdir_operation_marks[] = {
	"MERGE_HEAD",  "rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD",
	"REVERT_HEAD", "sequencer",    "BISECT_START", NULL,
};

static const char *const operation_names[] = {
	"a merge", "a rebase", "a rebase", "a cherry-pick", "a revert", "a cherry-pick or revert", "a bisection",
};

const char *gitdir_operation(const char *path)
{
	for (size_t i = 0; gitdir_operation_marks[i]; i++)
		if (path_within(path, gitdir_operation_marks[i]))
			return operation_names[i];
	return NULL;
}

enum gitdir_role gitdir_role(const char *path)
{
	if (text_after(path, "objects/"))
		return text_ends_with(path, "alternates") ? ROLE_FILE : ROLE_OBJECTS;
	if (path_within(path, "lfs"))
		return streq(path, "lfs") || path_within(path, "lfs/objects") ? ROLE_LFS : ROLE_TEMPORARY;
	if (text_after(path, "modules/") || text_after(path, "worktrees/") || text_after(path, "hooks/"))
		return ROLE_FILE;
	if (text_matches_any(path,
			     ARGV("*.lock", "ORIG_HEAD", "FETCH_HEAD", "*_EDITMSG", "EDIT_DESCRIPTION", "gc.log",
				  "gc.pid", "info/refs", "shallow", "rr-cache*", "fsmonitor--daemon*",
				  "index.stash.*", "next-index-*", "packed-refs.new", "lost-found*"),
			     0))
		return ROLE_TEMPORARY;
	if (text_matches_any(
		    path, ARGV("HEAD", "packed-refs", "refs", "refs/*", "reftable", "reftable/*", "logs", "logs/*"),
		    0))
		return ROLE_REFS;
	if (text_matches_any(path, ARGV("index", "sharedindex.*"), 0))
		return ROLE_INDEX;
	if (gitdir_operation(path))
		return ROLE_OPERATION;
	if (text_matches_any(path, ARGV("MERGE_*", "AUTO_MERGE", "REBASE_HEAD", "SQUASH_MSG", "BISECT_*"), 0))
		return ROLE_OPERATION_DATA;
	return streq(path, "objects") ? ROLE_OBJECTS : ROLE_FILE;
}

const char *gitdir_danger(const char *path, bool is_dir)
{
	static const char *const dangers[][2] = {
		{ "hooks/*.sample", NULL },
		{ "hooks/*", "git runs it as a hook" },
		{ "info/attributes", "it makes git run filters and drivers" },
		{ "info/grafts", "it alters the history that git shows" },
		{ "objects/info/*alternates", "it points git at another repository" },
		{ "modules/*/objects/info/*alternates", "it points git at another repository" },
		{ "commondir", "it points git at another repository" },
		{ "gitdir", "it points git at another repository" },
		{ "remotes/*", "it defines a remote" },
		{ "branches/*", "it defines a remote" },
		{ "rebase-merge/git-rebase-todo", "git rebase --continue runs the commands in it" },
	};
	if (!is_dir && text_matches_any(path,
					ARGV("hooks", "info", "objects", "objects/info", "modules", "worktrees",
					     "remotes", "branches", "rebase-merge"),
					FNM_CASEFOLD))
		return "it replaces a directory that git trusts";
	for (size_t i = 0; !is_dir && i < ARRAY_LEN(dangers); i++)
		if (fnmatch(dangers[i][0], path, FNM_CASEFOLD) == 0)
			return dangers[i][1];
	return NULL;
}

bool gitdir_is_config(const char *path)
{
	return strcasecmp(path, "config") == 0 || strcasecmp(path, "config.worktree") == 0;
}

const char *gitdir_own_part(const char *path)
{
	const char *linked = text_after(path, "worktrees/");
	return linked && strchr(linked, '/') ? strchr(linked, '/') + 1 : path;
}

bool gitdir_is_usual(const char *path)
{
	const char *own = gitdir_own_part(path);
	return gitdir_role(own) != ROLE_FILE || gitdir_is_config(own) ||
	       text_matches_any(own, ARGV("description", "info/exclude", "hooks/*.sample"), 0);
}

/* With "::", or a scheme that git does not know, an address names a helper program. */
static bool is_plain_address(const char *value)
{
	const char *scheme_end = strstr(value, "://");
	if (scheme_end)
		return text_matches_any(value,
					ARGV("https://[!-]*", "http://[!-]*", "ssh://[!-]*", "git://[!-]*",
					     "file://*", "git+ssh://[!-]*", "ssh+git://[!-]*"),
					0);
	return !strstr(value, "::") && *value != '-';
}

static bool is_harmless(const struct gitconfig_entry *entry, bool is_new)
{
	if (text_matches_any(entry->key, ARGV("remote.*.url", "branch.*.remote"), 0))
		return is_plain_address(entry->value);
	if (text_matches_any(entry->key,
			     ARGV("user.name", "user.email", "remote.*.fetch", "branch.*.merge", "core.filemode",
				  "core.logallrefupdates", "core.ignorecase", "core.precomposeunicode",
				  "core.symlinks", "core.autocrlf", "core.safecrlf", "core.eol",
				  "lfs.repositoryformatversion", "lfs.*.access", "lfs.*.locksverify"),
			     0))
		return true;
	/* In a repository that exists, these would change what its files mean. */
	return is_new &&
	       text_matches_any(entry->key,
				ARGV("core.repositoryformatversion", "core.bare", "extensions.objectformat",
				     "extensions.refstorage", "remote.*.tagopt", "remote.*.mirror",
				     "remote.*.promisor", "remote.*.partialclonefilter"),
				0);
}

static const struct gitconfig_entry *next_risky(const struct gitconfig *config, size_t *at, bool is_new)
{
	while (*at < config->len)
		if (!is_harmless(&config->items[(*at)++], is_new))
			return &config->items[*at - 1];
	return NULL;
}

const char *gitdir_risky_key(const struct gitconfig *old, const struct gitconfig *new, bool is_new)
{
	/* In order, since the last of two values wins. */
	for (size_t i = 0, j = 0;;) {
		const struct gitconfig_entry *was = next_risky(old, &i, is_new);
		const struct gitconfig_entry *is = next_risky(new, &j, is_new);
		if (!was || !is)
			return is ? is->key : was ? was->key : NULL;
		if (!streq(was->key, is->key))
			return gitconfig_value(new, was->key) ? is->key : was->key;
		if (!streq(was->value, is->value))
			return is->key;
	}
}
