#include "config/variables.h"

#include <fnmatch.h>

#include "base/text.h"

bool policy_inherits(const struct policy *policy, const char *name)
{
	bool kept =
		policy->clear_env
			? text_is_one_of(name, ARGV("PATH", "HOME", "USER", "TERM"))
			: !text_is_one_of(name, ARGV("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "SSH_AUTH_SOCK",
						     "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"));
	vec_each(rule, &policy->env)
		if (rule->verb != ENV_SET && fnmatch(rule->text, name, 0) == 0)
			kept = rule->verb == ENV_KEEP;
	return kept;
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
