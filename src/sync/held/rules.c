#include "sync/held/rules.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "config/embedded.h"
#include "config/expand.h"
#include "plan/host/resolve.h"
#include "sync/git/gitdir_location.h"

static const char *const command_keys[] = {
	"filter.*.clean",
	"filter.*.smudge",
	"filter.*.process",
	"diff.*.command",
	"diff.*.textconv",
	"diff.external",
	"difftool.*.cmd",
	"difftool.*.path",
	"merge.*.driver",
	"mergetool.*.cmd",
	"mergetool.*.path",
	"core.fsmonitor",
	"core.editor",
	"sequence.editor",
	"core.pager",
	"pager.*",
	"interactive.difffilter",
	"core.sshcommand",
	"core.askpass",
	"core.gitproxy",
	"credential.helper",
	"credential.*.helper",
	"gpg.program",
	"gpg.*.program",
	"gpg.ssh.defaultkeycommand",
	"trailer.*.cmd",
	"trailer.*.command",
	"hook.*.command",
	"submodule.*.update",
	"remote.*.uploadpack",
	"remote.*.receivepack",
	"tar.*.command",
	"sendemail.*cmd",
	"core.alternaterefscommand",
	"browser.*.cmd",
	"guitool.*.cmd",
	"man.*.cmd",
	"imap.tunnel",
	NULL,
};

static const char *const interpreters[] = {
	".", "source", "sh", "[bd]ash", "[kz]sh", "python*", "perl", "ruby", "node", NULL,
};

struct reading {
	const char *home;
	bool is_alias;
	bool expects_program; /* at the start, and after an interpreter */
	struct strv *paths;
};

/* Whether the shell would join what starts at an offset to the text before it, such as a "$(...)". */
static bool is_joined(const char *command, size_t at)
{
	while (at && strchr("\"'", command[at - 1]))
		at--;
	return at && !strchr(" \t\n;|&!(<>=", command[at - 1]);
}

/*
 * Any word of a command may be the script, though a name alone only if there is such a file. An alias is apt to
 * name data as well, as in "!echo $1 >>.gitignore", so there a word must look like a program.
 */
static void add_word(const struct reading *reading, const char *dir, const char *word)
{
	struct stat status;
	AUTO_FREE char *named = expand_home(word, reading->home);
	AUTO_FREE char *path = path_absolute(dir, named);
	bool exists = stat(path, &status) == 0;
	if (reading->is_alias && !reading->expects_program && !(exists && (status.st_mode & S_IXUSR)))
		return;
	if (exists ? S_ISREG(status.st_mode) : strchr(word, '/') != NULL)
		strv_add(reading->paths, path);
}

/* Adds the absolute paths, existing or not, of the files that a setting may make git run in the work tree top. */
static void list_command_files(const struct gitconfig_entry *entry, const char *top, const char *home,
			       struct strv *paths)
{
	struct reading reading = { home, text_after(entry->key, "alias.") != NULL, true, paths };
	if (reading.is_alias ? *entry->value != '!' : !text_matches_any(entry->key, command_keys, 0))
		return;
	AUTO_FREE char *copy = xstrdup(entry->value);
	char *rest = copy;
	for (const char *word; (word = strsep(&rest, " \t\n\"';|&!()`<>"));) {
		add_word(&reading, top, word);
		/* An expansion before a path stands for the top, as in "$(git rev-parse --show-toplevel)/x". */
		const char *slash = strchr(word, '/');
		if (slash && (*word == '$' || (slash == word && is_joined(entry->value, (size_t)(word - copy))))) {
			AUTO_FREE char *below = xasprintf(".%s", slash);
			bool at_home = text_after(word, "$HOME/") || text_after(word, "${HOME}/");
			add_word(&reading, at_home ? home : top, below);
		}
		if (*word && *word != '-')
			reading.expects_program = text_matches_any(path_name(word), interpreters, 0);
	}
}

static void add_rule(struct held_rules *rules, const char *pattern, const char *reason)
{
	char *lower = text_lower(pattern + (text_after(pattern, "./") != NULL));
	size_t literal = strcspn(lower, "*?[\\");
	literal -= literal > 1 && lower[literal - 1] == '/';
	vec_push(&rules->all, (struct held_rule){ lower, literal, xstrdup(reason) });
}

void held_rules_load(struct held_rules *rules, const struct policy *policy, const char *project)
{
	rules->project = project;
	rules->home = policy->home;
	AUTO(strv) lines = { 0 };
	shipped_lines(shipped_held, &lines);
	vec_each(line, &lines) {
		char *reason = *line;
		const char *pattern = strsep(&reason, "\t");
		add_rule(rules, pattern, reason);
	}
	vec_each(pattern, &policy->held)
		add_rule(rules, *pattern, "the config holds it");
}

static void add_path(struct held_rules *rules, const char *path, const char *reason)
{
	const char *rest = path_below(path, rules->project);
	AUTO(buf) pattern = { 0 };
	if (!rest || strstr(path, "/.git/hooks"))
		return;
	buf_puts(&pattern, *rest ? "/" : "/*-*"); /* Hooks at the very top are known by their names. */
	for (; *rest; rest++)
		buf_printf(&pattern, "%s%c", strchr("*?[\\", *rest) ? "\\" : "", *rest);
	add_rule(rules, pattern.data, reason);
}

/* Holds the path as it is written, each link on the way, and where they lead. */
static void add_target(struct held_rules *rules, const char *path, const char *reason)
{
	AUTO(resolved) found = { 0 };
	AUTO_FREE char *real = resolve(path, &found) == 0 ? take_ptr(&found.real) : resolve_loosely(path);
	add_path(rules, real, reason);
	vec_each(link, &found.links) {
		AUTO_FREE char *parent = path_parent(link->path);
		AUTO_FREE char *target = path_absolute(parent, link->target);
		if (!path_inside(real, target)) {
			add_path(rules, link->path, reason);
			add_path(rules, target, reason);
		}
	}
	if (!streq(path, real))
		add_path(rules, path, reason);
}

static void add_hooks(struct held_rules *rules, const char *path, const char *reason)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	add_target(rules, path, reason);
	if (dir < 0 || dir_list(dir, &names) < 0)
		return;
	vec_each(name, &names) {
		AUTO_FREE char *hook = path_join(path, *name);
		if (!strchr(*name, '.'))
			add_target(rules, hook, "a git hook links to it");
	}
}

static void add_scripts(struct held_rules *rules, const char *top, const struct gitconfig_entry *entry)
{
	AUTO_FREE char *reason = xasprintf("%s makes git run it", entry->key);
	AUTO(strv) paths = { 0 };
	list_command_files(entry, top, rules->home, &paths);
	vec_each(path, &paths)
		add_target(rules, *path, reason);
}

static void add_setting(struct held_rules *rules, const char *top, const struct gitconfig_entry *entry)
{
	AUTO_FREE char *named = expand_home(entry->value, rules->home);
	AUTO_FREE char *path = path_absolute(top, named);
	if (!*named)
		return;
	if (streq(entry->key, "core.hookspath"))
		add_hooks(rules, path, "core.hooksPath makes git run it as a hook");
	else if (gitconfig_is_include(entry))
		add_target(rules, path, "git's config includes it");
	else
		add_scripts(rules, top, entry);
}

void held_rules_add_repository(struct held_rules *rules, const char *top)
{
	AUTO(gitdir_location) location = { 0 };
	if (strv_has(&rules->work_trees, top) || !gitdir_location_at(&location, top))
		return;
	strv_add(&rules->work_trees, top);

	AUTO(gitconfig) config = { 0 };
	gitdir_location_load_config(&location, rules->home, &config);
	vec_each(entry, &config)
		add_setting(rules, top, entry);
	AUTO_FREE char *hooks = path_join(location.common, "hooks");
	add_hooks(rules, hooks, "git runs it as a hook");
}

void held_rules_add_global(struct held_rules *rules)
{
	AUTO(gitconfig) config = { 0 };
	gitconfig_load_global(&config, rules->home);
	vec_each(entry, &config)
		add_setting(rules, rules->project, entry);
}

/* A cheap test that spares most paths the full match. */
static bool may_match(const struct held_rule *rule, const char *path, size_t len)
{
	if (*rule->pattern == '/')
		return strncmp(path, rule->pattern + 1, rule->literal - 1) == 0;
	return memmem(path, len, rule->pattern, rule->literal) != NULL;
}

const char *held_rules_reason(const struct held_rules *rules, const char *path, bool may_be_link)
{
	AUTO_FREE char *lower = text_lower(path);
	size_t len = strlen(lower);
	vec_each(rule, &rules->all)
		if (may_match(rule, lower, len) && pattern_covers(rule->pattern, lower, may_be_link))
			return rule->reason;
	for (size_t i = 0; may_be_link && i < rules->all.len; i++)
		if (*rules->all.items[i].pattern == '/' && path_inside(rules->all.items[i].pattern + 1, lower))
			return "it replaces a directory that holds what the host runs";
	return NULL;
}

void held_rules_free(struct held_rules *rules)
{
	vec_each(rule, &rules->all) {
		free(rule->pattern);
		free(rule->reason);
	}
	free(rules->all.items);
	strv_free(&rules->work_trees);
	*rules = (struct held_rules){ 0 };
}
