#include "config/providers.h"

#include <jansson.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "base/words.h"
#include "config/setters.h"
#include "config/variables.h"

/* Adds the names of the members of its logins, and returns the first file that has any; or NULL. */
static const char *read_logins(const struct agent *agent, struct strv *members)
{
	const char *first = NULL;
	vec_each(state, &agent->states)
		vec_each(entry, &state->entries) {
			AUTO_FREE char *text =
				entry->kind == ENTRY_LOGIN ? file_read_text(AT_FDCWD, entry->source) : NULL;
			json_auto_t *login = text ? json_loads(text, 0, NULL) : NULL;
			const char *name;
			json_t *value;
			json_object_foreach(login, name, value)
				strv_add(members, name);
			if (!first && members->len)
				first = entry->source;
		}
	return first;
}

char *agent_login(const struct policy *policy, const struct agent *agent)
{
	AUTO(strv) members = { 0 };
	const char *file = read_logins(agent, &members);
	if (file)
		return path_abbreviate(file, policy->home);
	vec_each(state, &agent->states)
		vec_each(entry, &state->entries)
			if (entry->holds_key && file_exists(AT_FDCWD, entry->source))
				return path_abbreviate(entry->source, policy->home);
	vec_each(key, &agent->keys)
		if (policy_value(policy, *key))
			return xasprintf("$%s", *key);
	vec_each(provider, &agent->providers) {
		AUTO(strv) words = { 0 };
		if (words_split(&words, provider->name) && policy_value(policy, words.items[1]))
			return xasprintf("$%s", words.items[1]);
	}
	return NULL;
}

/* Before the first login nobody knows which provider it will be, so all are granted. */
static void grant_providers(struct policy *policy, const struct agent *agent)
{
	AUTO(strv) members = { 0 };
	AUTO_FREE char *login = read_logins(agent, &members) ? NULL : agent_login(policy, agent);
	bool all = !members.len && !login;
	vec_each(provider, &agent->providers) {
		AUTO(strv) words = { 0 };
		AUTO(error) checked = { 0 };
		words_split(&words, provider->name);
		if (!all && !policy_value(policy, words.items[1]) && !strv_has(&members, words.items[0]))
			continue;
		for (size_t i = 2; i < words.len; i++)
			add_domain(policy, &(struct setting){ .value = words.items[i], .origin = provider->origin },
				   &checked);
	}
}

static void grant_base_url(struct policy *policy, const char *variable)
{
	const char *text = policy_value(policy, variable);
	if (text && !grants_add_url(&policy->grants, text, policy_origin(policy, RANK_PROFILE, "$%s", variable)))
		strv_take(&policy->warnings,
			  xasprintf("%s is not an http or https URL, so its host is not granted; "
				    "correct it, or add --allow-domain HOST",
				    variable));
}

void providers_resolve(struct policy *policy)
{
	vec_each(agent, &policy->sections.agents) {
		if (agent->providers.len)
			grant_providers(policy, agent);
		vec_each(variable, &agent->base_urls)
			grant_base_url(policy, *variable);
	}
}
