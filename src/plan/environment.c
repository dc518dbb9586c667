#include "plan/environment.h"

#include "base/path.h"
#include "base/text.h"
#include "config/secret_rule.h"
#include "config/variables.h"

const struct variable *plan_variable(const struct plan *plan, const char *name)
{
	vec_each(variable, &plan->environment) {
		const char *rest = text_after(variable->text, name);
		if (rest && *rest == '=')
			return variable;
	}
	return NULL;
}

void plan_set_variable(struct plan *plan, const char *name, const char *value, const char *origin)
{
	struct variable fresh = { xasprintf("%s=%s", name, value), origin };
	struct variable *old = (struct variable *)plan_variable(plan, name);
	if (old) {
		free(old->text);
		*old = fresh;
	} else {
		vec_push(&plan->environment, fresh);
	}
}

static char *name_of(const char *assignment)
{
	return xstrndup(assignment, strcspn(assignment, "="));
}

void plan_obey_rule(struct plan *plan, const struct env_rule *rule)
{
	AUTO_FREE char *name = name_of(rule->text);
	for (size_t i = plan->withheld.len; i > 0; i--)
		if (streq(plan->withheld.items[i - 1], name))
			strv_remove(&plan->withheld, i - 1);
	plan_set_variable(plan, name, rule->text + strlen(name) + 1, rule->origin.label);
}

/* Whether a directory of the host's is there to write to. */
static bool is_writable_inside(const struct plan *plan, const char *dir)
{
	AUTO_FREE char *entry = path_join(dir, "entry");
	const struct step *mount = plan_parent(plan, entry);
	return mount && (mount->kind == STEP_RW || step_is_overlay(mount)) && streq(mount->source, mount->dest);
}

/* The grants' variables are the first in the plan. */
static bool is_granted(const struct plan *plan, size_t granted, const char *name)
{
	struct plan first = { .environment = { plan->environment.items, granted } };
	return plan_variable(&first, name) != NULL;
}

static void add_prefix(struct plan *plan, const struct variable *prefix)
{
	AUTO_FREE char *name = name_of(prefix->text);
	const struct variable *old = plan_variable(plan, name);
	size_t skip = strlen(name) + 1;
	AUTO_FREE char *value = xasprintf("%s%s%s", prefix->text + skip,
					  !old                           ? ""
					  : text_ends_with(name, "PATH") ? ":"
									 : " ",
					  old ? old->text + skip : "");
	plan_set_variable(plan, name, value, old ? old->origin : prefix->origin);
}

/* The host's PATH and shell mean nothing there. The home stays the user's. */
static void add_roots_variables(struct plan *plan, const struct facts *facts, size_t granted)
{
	const struct image_root *root = facts->root;
	plan_set_variable(plan, "PATH", image_root_search_path(root), root->origin.label);
	if (plan_variable(plan, "SHELL"))
		plan_set_variable(plan, "SHELL", facts->lacks_bash ? "/bin/sh" : "/bin/bash", root->origin.label);
	vec_each(text, &root->environment) {
		AUTO_FREE char *name = name_of(*text);
		if (*name && strchr(*text, '=') && !streq(name, "HOME") && !is_granted(plan, granted, name))
			plan_set_variable(plan, name, *text + strlen(name) + 1, root->origin.label);
	}
}

/* A value that is given to git in this way goes by the name of its setting. */
static bool is_withheld(const struct policy *policy, const char *name, const char *value)
{
	const char *number = text_after(name, "GIT_CONFIG_VALUE_");
	AUTO_FREE char *partner = number ? xasprintf("GIT_CONFIG_KEY_%s", number) : NULL;
	const char *key = partner ? getenv(partner) : NULL;
	return policy_withholds(policy, name, value) ||
	       (key && !policy_keeps(policy, name) && secret_rule_matches(key, value));
}

/*
 * What takes the place of a secret, or NULL. Git stops if a variable is missing that GIT_CONFIG_COUNT has
 * announced, and pnpm passes over a whole file that refers to a missing one.
 */
static char *stand_in(const struct facts *facts, const char *name, const char *value)
{
	if (text_after(name, "GIT_CONFIG_KEY_")) {
		char *key = secret_rule_strip_logins(value);
		return key ? key : xstrdup("agentwrap.withheld");
	}
	char *rest = variable_without_logins(name, value);
	if (rest)
		return rest;
	AUTO_FREE char *reference = xasprintf("${%s}", name);
	bool is_needed =
		text_after(name, "GIT_CONFIG_VALUE_") || strstr(buf_text(&facts->configs.expanded), reference);
	return is_needed ? xstrdup("") : NULL;
}

static void inherit(struct plan *plan, const struct facts *facts, const char *name, const char *value)
{
	if (!is_withheld(facts->policy, name, value)) {
		vec_push(&plan->environment, (struct variable){ xasprintf("%s=%s", name, value), "inherited" });
		return;
	}
	strv_add(&plan->withheld, name);
	AUTO_FREE char *rest = stand_in(facts, name, value);
	if (rest)
		plan_set_variable(plan, name, rest, "inherited");
}

void plan_environment(struct plan *plan, const struct facts *facts)
{
	size_t granted = plan->environment.len;
	const struct policy *policy = facts->policy;
	for (char *const *text = facts->environment; *text; text++) {
		AUTO_FREE char *name = name_of(*text);
		if (strchr(*text, '=') && policy_inherits(policy, name) && !is_granted(plan, granted, name))
			inherit(plan, facts, name, *text + strlen(name) + 1);
	}

	if (facts->root)
		add_roots_variables(plan, facts, granted);
	if (plan_variable(plan, "PWD"))
		plan_set_variable(plan, "PWD", facts->cwd, "built-in");
	const struct variable *temporary = plan_variable(plan, "TMPDIR");
	if (temporary && !is_writable_inside(plan, strchr(temporary->text, '=') + 1))
		plan_set_variable(plan, "TMPDIR", "/tmp", "built-in");
	if (!plan_variable(plan, "HOME") && policy_inherits(policy, "HOME"))
		plan_set_variable(plan, "HOME", facts->user->home, "built-in");
	plan_set_variable(plan, "AGENTWRAP_ACTIVE", "1", "built-in");

	vec_each(rule, &policy->env) {
		AUTO_FREE char *name = name_of(rule->text);
		if (rule->verb == ENV_SET && !policy_overrules(policy, rule, name))
			plan_obey_rule(plan, rule);
	}
	vec_each(prefix, &plan->prefixes)
		add_prefix(plan, prefix);
}
