#include "sync/held/rules.h"

#include <ctype.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "config/embedded.h"
#include "config/expand.h"
#include "plan/host/resolve.h"
#include "sync/git/gitdir_location.h"
#include "sync/held/git_commands.h"

static char *lower_case(const char *text)
{
	char *copy = xstrdup(text);
	for (char *at = copy; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return copy;
}

static void add_rule(struct held_rules *rules, const char *pattern, const char *reason)
{
	char *lower = lower_case(pattern + (text_after(pattern, "./") != NULL));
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
	git_command_files(entry, top, rules->home, &paths);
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
	AUTO(gitdir_location) place = { 0 };
	if (strv_has(&rules->learnt, top) || !gitdir_location_at(&place, top))
		return;
	strv_add(&rules->learnt, top);

	AUTO(gitconfig) config = { 0 };
	gitdir_location_load_config(&place, rules->home, &config);
	vec_each(entry, &config)
		add_setting(rules, top, entry);
	AUTO_FREE char *hooks = path_join(place.common, "hooks");
	add_hooks(rules, hooks, "git runs it as a hook");
}

void held_rules_add_global(struct held_rules *rules)
{
	AUTO(gitconfig) config = { 0 };
	gitconfig_load_global(&config, rules->home);
	vec_each(entry, &config)
		add_setting(rules, rules->project, entry);
}

/* A cheap test that spares most paths the match proper. */
static bool may_match(const struct held_rule *rule, const char *path, size_t len)
{
	if (*rule->pattern == '/')
		return strncmp(path, rule->pattern + 1, rule->literal - 1) == 0;
	return memmem(path, len, rule->pattern, rule->literal) != NULL;
}

const char *held_rules_reason(const struct held_rules *rules, const char *path, bool may_be_link)
{
	AUTO_FREE char *lower = lower_case(path);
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
	strv_free(&rules->learnt);
	*rules = (struct held_rules){ 0 };
}
