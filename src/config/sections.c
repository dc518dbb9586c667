#include "config/sections.h"

#include <ctype.h>

#include "base/text.h"

const char *const transport_words[] = { "stdio", "http", NULL };

bool is_section_name(const char *name)
{
	size_t len = 0;
	while (isalnum((unsigned char)name[len]) || (len && (name[len] == '-' || name[len] == '_')))
		len++;
	return len && len <= SECTION_NAME_LIMIT && !name[len];
}

#define DEFINE_FINDER(type, function, list)                                                      \
	struct type *function(struct sections *sections, const char *name, struct origin origin) \
	{                                                                                        \
		vec_each(section, &sections->list)                                               \
			if (streq(section->name, name))                                          \
				return section;                                                  \
		vec_push(&sections->list, (struct type){ xstrdup(name), origin });               \
		return vec_last(&sections->list);                                                \
	}

DEFINE_FINDER(agent, sections_agent, agents)
DEFINE_FINDER(sidecar, sections_sidecar, sidecars)
DEFINE_FINDER(docs_source, sections_docs, docs)

struct agent *agents_find(const struct agents *agents, const char *name)
{
	vec_each(agent, agents)
		if (streq(agent->name, name))
			return agent;
	return NULL;
}

const char *agent_program(const struct agent *agent)
{
	return agent->command.len ? agent->command.items[0] : agent->name;
}

static int check_sidecar(const struct sections *sections, const struct sidecar *sidecar, struct error *err)
{
	bool http = sidecar->transport.value == TRANSPORT_HTTP;
	if (!sidecar->command.len)
		return fail(err, "it has no command; add a line 'command = PROGRAM ARG...'");
	if (http && !sidecar->port)
		return fail(err, "it has no port; add a line 'port = N' with the one that it listens on");
	if (!http && (sidecar->port || sidecar->path))
		return fail(err, "stdio has no port or path; add a line 'transport = http'");
	for (const struct sidecar *other = sections->sidecars.items; http && other < sidecar; other++)
		if (other->port == sidecar->port)
			return fail(err, "%s has port %d too; choose another", other->name, other->port);
	return 0;
}

static int check_docs(const struct docs_source *docs, struct error *err)
{
	if (!!docs->git + !!docs->dir + !!docs->url != 1)
		return fail(err, "it needs one source; give exactly one of git, dir and url");
	if (docs->branch && !docs->git)
		return fail(err, "only a git repository has a branch; delete that line");
	return 0;
}

static int check_agent(const struct agent *agent, struct error *err)
{
	vec_each(state, &agent->states)
		vec_each(entry, &state->entries)
			if (entry->tie == TIE_LOGIN && !agent->valid.len)
				return fail(
					err,
					"%s: no new token could come back to the host; add a line 'login-field = FIELD = *' for each field",
					entry->origin.label);
	return 0;
}

int sections_check(const struct sections *sections, struct error *err)
{
	vec_each(agent, &sections->agents)
		if (check_agent(agent, err) < 0)
			return -1;
	vec_each(sidecar, &sections->sidecars)
		if (check_sidecar(sections, sidecar, err) < 0)
			return fail_context(err, "%s: sidecar %s", sidecar->origin.label, sidecar->name);
	vec_each(docs, &sections->docs)
		if (check_docs(docs, err) < 0)
			return fail_context(err, "%s: docs %s", docs->origin.label, docs->name);
	return 0;
}

static void pairs_free(struct pairs *pairs)
{
	vec_each(pair, pairs) {
		free(pair->first);
		free(pair->second);
	}
	free(pairs->items);
}

static void state_rule_free(struct state_rule *state)
{
	vec_each(entry, &state->entries) {
		free(entry->source);
		free(entry->name);
		free(entry->pattern);
	}
	free(state->entries.items);
	free(state->path);
	free(state->variable);
	strv_free(&state->moved_by);
}

static void agent_free(struct agent *agent)
{
	struct strv *lists[] = { &agent->command,   &agent->always,   &agent->unattended, &agent->inner_off,
				 &agent->base_urls, &agent->keys,     &agent->places,     &agent->stamps,
				 &agent->mcp_words, &agent->sessions, &agent->keep };
	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		strv_free(lists[i]);
	vec_each(state, &agent->states)
		state_rule_free(state);
	free(agent->states.items);
	name_rules_free(&agent->providers);
	pairs_free(&agent->unattended_env);
	pairs_free(&agent->valid);
	pairs_free(&agent->add_ons);
	free(agent->name);
	free(agent->subcommand);
	free(agent->login_help);
	free(agent->install);
	free(agent->mcp_stdio);
	free(agent->mcp_http);
	free(agent->mcp_file);
	free(agent->mcp_variable);
	free(agent->mcp_place);
}

void agents_free(struct agents *agents)
{
	vec_each(agent, agents)
		agent_free(agent);
	free(agents->items);
}

void sections_free(struct sections *sections)
{
	agents_free(&sections->agents);
	vec_each(sidecar, &sections->sidecars) {
		free(sidecar->name);
		free(sidecar->path);
		free(sidecar->image.name);
		strv_free(&sidecar->command);
		mount_rules_free(&sidecar->mounts);
		env_rules_free(&sidecar->env);
	}
	free(sections->sidecars.items);
	vec_each(docs, &sections->docs) {
		free(docs->name);
		free(docs->git);
		free(docs->dir);
		free(docs->url);
		free(docs->branch);
		free(docs->subdir);
	}
	free(sections->docs.items);
}
