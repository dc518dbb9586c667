#include "config/mounts_and_env.h"

void mount_rules_free(struct mount_rules *rules)
{
	vec_each(rule, rules) {
		free(rule->source);
		free(rule->dest);
	}
	free(rules->items);
}

void env_rules_free(struct env_rules *rules)
{
	vec_each(rule, rules)
		free(rule->text);
	free(rules->items);
}

void name_rules_free(struct name_rules *rules)
{
	vec_each(rule, rules)
		free(rule->name);
	free(rules->items);
}
