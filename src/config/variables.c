#include "config/variables.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "base/words.h"
#include "config/expand.h"
#include "config/secret_rule.h"
#include "config/setters.h"

/* The last --keep-env or --unsetenv that matches, or NULL. */
static const struct env_rule *find_rule(const struct policy *policy, const char *name)
{
	vec_each_reverse(rule, &policy->env)
		if (rule->verb != ENV_SET && fnmatch(rule->text, name, 0) == 0)
			return rule;
	return NULL;
}

bool policy_keeps(const struct policy *policy, const char *name)
{
	const struct env_rule *rule = find_rule(policy, name);
	return rule && rule->verb == ENV_KEEP;
}

bool policy_keeps_file(const struct policy *policy, const char *path)
{
	const struct env_rule *rule = find_rule(policy, path);
	return rule && rule->verb == ENV_KEEP && (streq(rule->text, "*") || strpbrk(rule->text, "./"));
}

bool policy_keeps_path(const struct policy *policy, const char *project, const char *path)
{
	AUTO_FREE char *wanted = path_join(project, path);
	vec_each_reverse(rule, &policy->env) {
		if (rule->verb == ENV_UNSET && fnmatch(rule->text, path, 0) == 0)
			break;
		if (rule->verb != ENV_KEEP || !streq(path_name(rule->text), path_name(path)) ||
		    !strchr(rule->text, '/'))
			continue;
		AUTO_FREE char *named = expand_home(rule->text, policy->home);
		AUTO_FREE char *full = path_absolute(project, named);
		AUTO_FREE char *parent = path_parent(full);
		AUTO_FREE char *real = realpath(parent, NULL);
		AUTO_FREE char *found = real ? path_join(real, path_name(path)) : NULL;
		if (same_text(found, wanted))
			return true;
	}
	return false;
}

static bool is_switched_on(const char *name)
{
	const char *value = getenv(name);
	return value && text_index(ARGV("", "0", "false", "no", "off"), value) < 0;
}

static bool is_agents_own(const struct agent *agent, const char *name)
{
	vec_each(provider, &agent->providers) {
		AUTO(strv) words = { 0 };
		if (words_split(&words, provider->name) && streq(words.items[1], name))
			return true;
	}
	vec_each(secret, &agent->secrets) {
		AUTO(strv) words = { 0 };
		strv_split_words(&words, *secret, " \t");
		if (words.len && fnmatch(words.items[0], name, 0) == 0 &&
		    (words.len == 1 || is_switched_on(*vec_last(&words))))
			return true;
	}
	return strv_has(&agent->keys, name) || strv_has(&agent->base_urls, name);
}

bool policy_withholds(const struct policy *policy, const char *name, const char *value)
{
	if (policy_keeps(policy, name) || !secret_rule_matches(name, value))
		return false;
	vec_each(agent, &policy->sections.agents)
		if (is_agents_own(agent, name))
			return false;
	return true;
}

bool policy_inherits(const struct policy *policy, const char *name)
{
	bool kept =
		policy->clear_env
			? text_is_one_of(name, ARGV("PATH", "HOME", "USER", "TERM"))
			: !text_is_one_of(name, ARGV("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "SSH_AUTH_SOCK",
						     "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"));
	const struct env_rule *rule = find_rule(policy, name);
	return rule ? rule->verb == ENV_KEEP : kept;
}

bool policy_overrules(const struct policy *policy, const struct env_rule *set, const char *name)
{
	vec_each(rule, &policy->env)
		if (rule->verb == ENV_UNSET && rule->origin.rank > set->origin.rank &&
		    fnmatch(rule->text, name, 0) == 0)
			return true;
	return false;
}

const char *policy_value(const struct policy *policy, const char *name)
{
	const char *value = policy_inherits(policy, name) ? getenv(name) : NULL;
	vec_each(rule, &policy->env) {
		const char *rest = rule->verb == ENV_SET ? text_after(rule->text, name) : NULL;
		if (rest && *rest == '=' && !policy_overrules(policy, rule, name))
			value = rest + 1;
	}
	return value && *value ? value : NULL;
}

bool policy_passes(const struct policy *policy, const char *name)
{
	const char *value = policy_value(policy, name);
	if (!value || value != getenv(name) || !policy_withholds(policy, name, value))
		return value;
	AUTO_FREE char *rest = variable_without_logins(name, value);
	return rest;
}

char *variable_without_logins(const char *name, const char *value)
{
	AUTO_FREE char *rest = secret_rule_strip_logins(value);
	return rest && !secret_rule_matches(name, rest) ? take_ptr(&rest) : NULL;
}

/* As in PATH=$PATH:/more. */
static bool extends_itself(const char *name, const char *value)
{
	AUTO_FREE char *bare = xasprintf("$%s:", name);
	AUTO_FREE char *braced = xasprintf("${%s}", name);
	AUTO_FREE char *list = xasprintf("%s:", value);
	return strstr(list, bare) || strstr(list, braced);
}

static void push_variable(struct policy *policy, const struct setting *setting, enum env_verb verb, char *text)
{
	struct sidecar *sidecar = setting->section;
	struct env_rules *rules = sidecar ? &sidecar->env : &policy->env;
	vec_push(rules, (struct env_rule){ verb, text, setting->origin });
}

int add_variable(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (!*setting->value || strpbrk(setting->value, "= \t"))
		return fail(err, "'%s' is not a variable's name; give the name and the value apart",
			    setting->value);
	if (setting->origin.rank != RANK_COMMAND_LINE && extends_itself(setting->value, setting->second))
		return fail(err, "$%s is not expanded here; write the value out, or extend it in sandbox_profile",
			    setting->value);
	push_variable(policy, setting, ENV_SET, xasprintf("%s=%s", setting->value, setting->second));
	return 0;
}

/* A path on the command line starts in the working directory, if there is such a file. Otherwise NULL. */
static char *typed_file(const struct policy *policy, const struct setting *setting)
{
	struct stat status;
	if (setting->option->detail != ENV_KEEP || setting->origin.rank != RANK_COMMAND_LINE || !policy->cwd ||
	    !strpbrk(setting->value, "./"))
		return NULL;
	AUTO_FREE char *named = expand_home(setting->value, policy->home);
	AUTO_FREE char *path = path_absolute(policy->cwd, named);
	return lstat(path, &status) == 0 ? take_ptr(&path) : NULL;
}

int add_variable_glob(struct policy *policy, const struct setting *setting, struct error *err)
{
	char *file = typed_file(policy, setting);
	if (!file && strpbrk(setting->value, "=, "))
		return fail(err, "'%s' is not one name or glob; give each on its own, without a value",
			    setting->value);
	push_variable(policy, setting, (enum env_verb)setting->option->detail,
		      file ? file : xstrdup(setting->value));
	return 0;
}

/* By variables, which win over any config of the repository's and change none. */
static int set_identity(struct policy *policy, const struct setting *setting, const char *part, struct error *err)
{
	if (strpbrk(setting->value, "<>\n"))
		return fail(err, "git drops < > and line ends; give the name and the address apart, without them");
	for (const char *const *role = ARGV("AUTHOR", "COMMITTER"); *role; role++)
		vec_push(&policy->env,
			 (struct env_rule){ ENV_SET, xasprintf("GIT_%s_%s=%s", *role, part, setting->value),
					    setting->origin });
	return 0;
}

int set_git_name(struct policy *policy, const struct setting *setting, struct error *err)
{
	return set_identity(policy, setting, "NAME", err);
}

int set_git_email(struct policy *policy, const struct setting *setting, struct error *err)
{
	return set_identity(policy, setting, "EMAIL", err);
}

void env_rules_free(struct env_rules *rules)
{
	vec_each(rule, rules)
		free(rule->text);
	free(rules->items);
}
