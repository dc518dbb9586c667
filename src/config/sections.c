#include "config/sections.h"

#include <ctype.h>
#include <limits.h>

#include "base/path.h"
#include "base/text.h"
#include "base/words.h"
#include "config/expand.h"
#include "config/setters.h"

int set_text(struct policy *policy, const struct setting *setting, struct error *err)
{
	replace_text(setting_field(policy, setting), xstrdup(setting->value));
	return 0;
}

int add_text(struct policy *policy, const struct setting *setting, struct error *err)
{
	strv_add(setting_field(policy, setting), setting->value);
	return 0;
}

static char *full_path(const struct policy *policy, const char *text, struct error *err)
{
	AUTO_FREE char *path = expand_path(text, policy->home);
	if (path && *path == '/')
		return path_absolute("/", path);
	if (path)
		error_set(err, "'%s' is not a full path; start it with / or ~/", path);
	else
		error_set(err, "'%s' names a variable that is not set; give a default, as in ${NAME:-~/dir}", text);
	return NULL;
}

int set_path(struct policy *policy, const struct setting *setting, struct error *err)
{
	replace_text(setting_field(policy, setting), full_path(policy, setting->value, err));
	return err->text ? -1 : 0;
}

int set_words(struct policy *policy, const struct setting *setting, struct error *err)
{
	struct strv *words = setting_field(policy, setting);
	strv_free(words);
	if (strstr(setting->value, NO_BREAK_SPACE))
		return fail(err, "it holds a no-break space, as in text from a web page; type a plain one");
	if (!words_split(words, setting->value))
		return fail(err, "a quote is left open; close it");
	vec_each(word, words)
		replace_text(word, expand_home(*word, policy->home));
	return 0;
}

static int check_variable_name(const char *name, struct error *err)
{
	size_t len = variable_name_length(name);
	return len && !name[len] ? 0 : fail(err, "'%s' is not a variable's name; give one, without a $", name);
}

int set_variable_name(struct policy *policy, const struct setting *setting, struct error *err)
{
	return check_variable_name(setting->value, err) < 0 ? -1 : set_text(policy, setting, err);
}

int add_variable_name(struct policy *policy, const struct setting *setting, struct error *err)
{
	return check_variable_name(setting->value, err) < 0 ? -1 : add_text(policy, setting, err);
}

int add_pair(struct policy *policy, const struct setting *setting, struct error *err)
{
	struct pairs *pairs = setting_field(policy, setting);
	vec_push(pairs, (struct pair){ xstrdup(setting->value), xstrdup(setting->second), setting->origin });
	return 0;
}

int add_add_on(struct policy *policy, const struct setting *setting, struct error *err)
{
	AUTO_FREE char *dir = full_path(policy, setting->second, err);
	struct setting expanded = *setting;
	expanded.second = dir;
	return dir ? add_pair(policy, &expanded, err) : -1;
}

int add_provider(struct policy *policy, const struct setting *setting, struct error *err)
{
	struct agent *agent = setting->section;
	AUTO(strv) words = { 0 };
	AUTO(policy) unused = { 0 };
	if (!words_split(&words, setting->value) || words.len < 3)
		return fail(err,
			    "'%s' is not a provider; write its name in the login, its key's variable and its hosts",
			    setting->value);
	for (size_t i = 2; i < words.len; i++)
		if (add_domain(&unused, &(struct setting){ .value = words.items[i] }, err) < 0)
			return -1;
	vec_push(&agent->providers, (struct name_rule){ xstrdup(setting->value), setting->origin });
	return 0;
}

/* Adds path, if not NULL, and its default: an old login may lie where a variable has moved the state from. */
static void add_places(const struct policy *policy, struct agent *agent, const char *text, const char *path)
{
	AUTO_FREE char *usual = expand_defaults(text, policy->home);
	if (path)
		strv_add(&agent->places, path);
	if (usual && *usual == '/' && !strv_has(&agent->places, usual))
		strv_take(&agent->places, path_absolute("/", usual));
}

int add_owned_path(struct policy *policy, const struct setting *setting, struct error *err)
{
	AUTO_FREE char *path = full_path(policy, setting->value, err);
	add_places(policy, setting->section, setting->value, path);
	return path ? 0 : -1;
}

int add_state(struct policy *policy, const struct setting *setting, struct error *err)
{
	struct agent *agent = setting->section;
	struct state_rule state = { .path = full_path(policy, setting->value, err), .origin = setting->origin };
	add_places(policy, agent, setting->value, state.path);
	if (!state.path)
		return -1;
	expand_list_variables(setting->value, &state.moved_by);
	vec_push(&agent->states, state);
	return 0;
}

static struct state_rule *latest_state(const struct setting *setting, struct error *err)
{
	struct agent *agent = setting->section;
	if (!agent->states.len)
		error_set(err, "it belongs to a directory; put a line 'state = DIR' above it");
	return agent->states.len ? vec_last(&agent->states) : NULL;
}

int set_state_variable(struct policy *policy, const struct setting *setting, struct error *err)
{
	struct state_rule *state = latest_state(setting, err);
	if (!state || check_variable_name(setting->value, err) < 0)
		return -1;
	replace_text(&state->variable, xstrdup(setting->value));
	return 0;
}

int add_state_entry(struct policy *policy, const struct setting *setting, struct error *err)
{
	enum state_entry_kind kind = (enum state_entry_kind)setting->option->detail;
	const char *value = setting->value;
	bool elsewhere = !setting->second && strchr("/~$", *value);
	AUTO_FREE char *source = elsewhere ? full_path(policy, value, err) : NULL;
	if (elsewhere)
		add_places(policy, setting->section, value, source);
	struct state_rule *state = err->text ? NULL : latest_state(setting, err);
	if (!state)
		return -1;
	if (!source)
		source = path_join(state->path, value);
	const char *name = elsewhere ? path_name(source) : value;
	if (strpbrk(name, kind == ENTRY_COPY && !elsewhere ? "/" : "/*") ||
	    text_index(ARGV("", ".", ".."), name) >= 0)
		return fail(err, "'%s' is not one name in the state's directory; give one, without / or *", value);
	vec_push(&state->entries,
		 (struct state_entry){ kind, take_ptr(&source), xstrdup(name),
				       setting->second ? xstrdup(setting->second) : NULL, setting->origin });
	return 0;
}

char *state_entry_source(const struct state_entry *entry, const char *name)
{
	AUTO_FREE char *dir = path_parent(entry->source);
	return path_join(dir, name);
}

/* Of the entry that the setting describes further. */
static void *entry_field(const struct setting *setting, enum state_entry_kind kind, struct error *err)
{
	struct state_rule *state = latest_state(setting, err);
	if (state && state->entries.len && vec_last(&state->entries)->kind == kind)
		return (char *)vec_last(&state->entries) + setting->option->detail;
	if (state)
		error_set(err, "it describes an entry; put it right below a line '%s = ...'",
			  kind == ENTRY_COPY ? "copy" : "transcripts");
	return NULL;
}

int add_copy_words(struct policy *policy, const struct setting *setting, struct error *err)
{
	struct strv *words = entry_field(setting, ENTRY_COPY, err);
	if (words)
		strv_split_words(words, setting->value, " \t");
	return words ? 0 : -1;
}

int add_key_file(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (add_state_entry(policy, setting, err) < 0)
		return -1;
	struct state_rule *state = latest_state(setting, err);
	vec_last(&state->entries)->holds_key = true;
	return 0;
}

int add_instructions(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (add_state_entry(policy, setting, err) < 0)
		return -1;
	struct state_rule *state = latest_state(setting, err);
	vec_last(&state->entries)->has_imports = true;
	replace_text(&state->instructions, xstrdup(vec_last(&state->entries)->name));
	return 0;
}

int set_layout_text(struct policy *policy, const struct setting *setting, struct error *err)
{
	char **text = entry_field(setting, ENTRY_TRANSCRIPTS, err);
	if (text)
		replace_text(text, xstrdup(setting->value));
	return text ? 0 : -1;
}

int set_layout_dir(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (!strstr(setting->value, PROJECT_MARK) || strchr(setting->value, '/'))
		return fail(err,
			    "'%s' is not one name with " PROJECT_MARK " in it; write it as in -" PROJECT_MARK "--",
			    setting->value);
	return set_layout_text(policy, setting, err);
}

static bool is_plain_relative(const char *path)
{
	AUTO_FREE char *plain = path_absolute("/", path);
	return *path && streq(plain + 1, path);
}

int add_memory(struct policy *policy, const struct setting *setting, struct error *err)
{
	struct state_rule *state = latest_state(setting, err);
	if (!state)
		return -1;
	if (!is_plain_relative(setting->value))
		return fail(err, "'%s' is not below the state's directory; write DIR or DIR/DIR", setting->value);
	strv_add(&state->memory, setting->value);
	return 0;
}

int set_mcp_place(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (!is_plain_relative(setting->value) || !strchr(setting->value, '/'))
		return fail(err, "'%s' is not below a directory of the state; write DIR/FILE", setting->value);
	return set_text(policy, setting, err);
}

static int set_number(int *field, const struct setting *setting, long most, struct error *err)
{
	char *end;
	long number = strtol(setting->value, &end, 10);
	if (*end || number < 1 || number > most)
		return fail(err, "'%s' will not do; give one number from 1 to %ld", setting->value, most);
	*field = (int)number;
	return 0;
}

int set_port(struct policy *policy, const struct setting *setting, struct error *err)
{
	return set_number(setting_field(policy, setting), setting, UINT16_MAX, err);
}

int set_seconds(struct policy *policy, const struct setting *setting, struct error *err)
{
	enum { HOUR = 60 * 60 };
	return set_number(setting_field(policy, setting), setting, HOUR, err);
}

int set_layout_limit(struct policy *policy, const struct setting *setting, struct error *err)
{
	int *limit = entry_field(setting, ENTRY_TRANSCRIPTS, err);
	return limit ? set_number(limit, setting, NAME_MAX, err) : -1;
}

/* It goes between the quotes of an agent's settings. */
int set_url_path(struct policy *policy, const struct setting *setting, struct error *err)
{
	for (const char *at = setting->value; *at; at++)
		if (*setting->value != '/' || (!isalnum((unsigned char)*at) && !strchr("/-._~%?=&", *at)))
			return fail(err, "'%s' is not a URL's path; write one like /mcp", setting->value);
	return set_text(policy, setting, err);
}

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
			if (entry->kind == ENTRY_LOGIN && !agent->valid.len)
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

void pairs_free(struct pairs *pairs)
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
		free(entry->layout.dir);
		free(entry->layout.keeps);
		free(entry->layout.marker);
		free(entry->layout.field);
		strv_free(&entry->commands);
		strv_free(&entry->key_commands);
		strv_free(&entry->by_project);
		strv_free(&entry->variables);
	}
	free(state->entries.items);
	free(state->instructions);
	free(state->path);
	free(state->variable);
	strv_free(&state->moved_by);
	strv_free(&state->memory);
}

static void agent_free(struct agent *agent)
{
	struct strv *lists[] = { &agent->command,        &agent->always,   &agent->unattended, &agent->inner_off,
				 &agent->base_urls,      &agent->keys,     &agent->places,     &agent->stamps,
				 &agent->mcp_words,      &agent->sessions, &agent->keep,       &agent->accounts,
				 &agent->refresh_tokens, &agent->expiries, &agent->api_keys,   &agent->secrets };
	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		strv_free(lists[i]);
	vec_free(&agent->states, state_rule_free);
	name_rules_free(&agent->providers);
	pairs_free(&agent->unattended_env);
	pairs_free(&agent->valid);
	pairs_free(&agent->login_servers);
	pairs_free(&agent->inner_on);
	pairs_free(&agent->add_ons);
	free(agent->name);
	free(agent->subcommand);
	strv_free(&agent->resume);
	strv_free(&agent->resume_unless);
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
	vec_free(agents, agent_free);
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
