#include "sync/held/rules.h"

#include "base/path.h"
#include "base/pattern.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "config/expand.h"
#include "config/tools/command_files.h"
#include "plan/host/resolve.h"
#include "sync/git/gitdir_location.h"
#include "sync/held/list.h"
#include "sync/held/tool_settings.h"
#include "sync/ignored/host_path.h"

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
	rules->list = xcalloc(1, sizeof(*rules->list));
	held_list_load(rules->list);
	vec_each(pattern, &policy->held)
		add_rule(rules, *pattern, "the config holds it");
}

void held_rules_open_ignored(struct held_rules *rules, const struct workspace *workspace,
			     const struct ignoring *ignoring)
{
	rules->ignored = xcalloc(1, sizeof(*rules->ignored));
	host_rules_open(rules->ignored, workspace, ignoring);
}

static void add_path(struct held_rules *rules, const char *path, const char *reason)
{
	const char *rest = path_below(path, rules->project);
	if (!rest || strstr(path, "/.git/hooks"))
		return;
	AUTO_FREE char *literal = pattern_escape(rest);
	/* Hooks at the very top are known by their names. */
	AUTO_FREE char *pattern = path_join("/", *rest ? literal : "*-*");
	add_rule(rules, pattern, reason);
}

void held_rules_add_path(struct held_rules *rules, const char *path, const char *reason)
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

static void add_hooks(struct held_rules *rules, const char *top, const char *path, const char *reason)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	held_rules_add_path(rules, path, reason);
	if (dir < 0 || dir_list(dir, &names) < 0)
		return;
	vec_each(name, &names) {
		AUTO_FREE char *hook = path_join(path, *name);
		if (strchr(*name, '.'))
			continue;
		held_rules_add_path(rules, hook, "a git hook links to it");
		if (strchr(*name, '-'))
			held_tool_settings_add_hook(rules, top, hook);
	}
}

static void add_scripts(struct held_rules *rules, const char *top, const struct gitconfig_entry *entry)
{
	bool is_alias = text_after(entry->key, "alias.");
	if (is_alias ? *entry->value != '!' : !text_matches_any(entry->key, command_keys, 0))
		return;
	AUTO_FREE char *reason = xasprintf("%s makes git run it", entry->key);
	AUTO(command_reading) reading = { rules->home, .programs_only = is_alias };
	strv_add(&reading.dirs, top);
	command_files_read(&reading, entry->value);
	vec_each(path, &reading.paths)
		held_rules_add_path(rules, *path, reason);
}

static void add_setting(struct held_rules *rules, const char *top, const struct gitconfig_entry *entry)
{
	AUTO_FREE char *named = expand_home(entry->value, rules->home);
	AUTO_FREE char *path = path_absolute(top, named);
	if (!*named)
		return;
	if (streq(entry->key, "core.hookspath"))
		add_hooks(rules, top, path, "core.hooksPath makes git run it as a hook");
	else if (gitconfig_is_include(entry))
		held_rules_add_path(rules, path, "git's config includes it");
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
	add_hooks(rules, top, hooks, "git runs it as a hook");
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
	set_free(&rules->read);
	if (rules->list)
		held_list_free(rules->list);
	free(rules->list);
	if (rules->ignored)
		host_rules_free(rules->ignored);
	free(rules->ignored);
	*rules = (struct held_rules){ 0 };
}
