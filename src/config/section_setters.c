#include "config/section_setters.h"

#include <ctype.h>

#include "base/path.h"
#include "base/text.h"
#include "base/words.h"
#include "config/expand.h"
#include "config/grant_setters.h"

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
	AUTO(policy) trial = { 0 };
	if (!words_split(&words, setting->value) || words.len < 3)
		return fail(err,
			    "'%s' is not a provider; write its name in the login, its key's variable and its hosts",
			    setting->value);
	for (size_t i = 2; i < words.len; i++)
		if (add_domain(&trial, &(struct setting){ .value = words.items[i] }, err) < 0)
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
	enum tie tie = (enum tie)setting->option->detail;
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
	if (strpbrk(name, "/*") || text_index(ARGV("", ".", ".."), name) >= 0)
		return fail(err, "'%s' is not one name in the state's directory; give one, without / or *", value);
	vec_push(&state->entries,
		 (struct state_entry){ tie, take_ptr(&source), xstrdup(name),
				       setting->second ? xstrdup(setting->second) : NULL, setting->origin });
	return 0;
}

int set_mcp_place(struct policy *policy, const struct setting *setting, struct error *err)
{
	AUTO_FREE char *plain = path_absolute("/", setting->value);
	if (!streq(plain + 1, setting->value) || !strchr(setting->value, '/'))
		return fail(err, "'%s' is not below a directory of the state; write DIR/FILE", setting->value);
	return set_text(policy, setting, err);
}

static int set_number(struct policy *policy, const struct setting *setting, long most, struct error *err)
{
	char *end;
	long number = strtol(setting->value, &end, 10);
	if (*end || number < 1 || number > most)
		return fail(err, "'%s' will not do; give one number from 1 to %ld", setting->value, most);
	*(int *)setting_field(policy, setting) = (int)number;
	return 0;
}

int set_port(struct policy *policy, const struct setting *setting, struct error *err)
{
	return set_number(policy, setting, UINT16_MAX, err);
}

int set_seconds(struct policy *policy, const struct setting *setting, struct error *err)
{
	enum { HOUR = 60 * 60 };
	return set_number(policy, setting, HOUR, err);
}

/* It goes between the quotes of an agent's settings. */
int set_url_path(struct policy *policy, const struct setting *setting, struct error *err)
{
	for (const char *at = setting->value; *at; at++)
		if (*setting->value != '/' || (!isalnum((unsigned char)*at) && !strchr("/-._~%?=&", *at)))
			return fail(err, "'%s' is not a URL's path; write one like /mcp", setting->value);
	return set_text(policy, setting, err);
}
