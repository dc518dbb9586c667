#include "run/agent/login_servers.h"

#include <jansson.h>

#include "base/pattern.h"
#include "base/text.h"
#include "base/utf8.h"
#include "base/words.h"
#include "config/tools/json_members.h"

struct scope {
	struct strv servers;
	struct strv words; /* the places in the settings that list servers, and globs for those of every project */
};

static void scope_free(struct scope *scope)
{
	strv_free(&scope->servers);
	strv_free(&scope->words);
}

/* Adds the names in the object or the list at path, in which * stands for any member. */
static void add_names(json_t *value, const char *path, struct strv *names)
{
	size_t len = *path ? strcspn(path + 1, "/") : 0;
	AUTO_FREE char *step = xstrndup(path + (*path != '\0'), len);
	const char *key;
	json_t *member;
	json_object_foreach(value, key, member)
		if (!*path)
			strv_add(names, key);
		else if (streq(step, "*") || streq(step, key))
			add_names(member, path + 1 + len, names);
	for (size_t i = 0; !*path && i < json_array_size(value); i++)
		if (json_is_string(json_array_get(value, i)))
			strv_add(names, json_string_value(json_array_get(value, i)));
}

/* The entry's name is the server's, up to a bar. */
static bool is_in_scope(const char *name, const void *data)
{
	const struct scope *scope = data;
	AUTO_FREE char *server = xstrndup(name, strcspn(name, "|"));
	return strv_has_sorted(&scope->servers, server) ||
	       (scope->words.len && text_matches_any(name, (const char *const *)scope->words.items, 0));
}

/* Only the host's settings count, since a project's can list any name. */
static void read_scope(struct scope *scope, const struct host_state *state)
{
	vec_each(copy, &state->copies) {
		/* The parser refuses half of a surrogate pair, which a prompt in the file may have. */
		AUTO_FREE char *text = words_fill(buf_text(&copy->text), ARGV("\\ud", "\\u1", "\\uD", "\\u1"));
		json_auto_t *settings = json_loads(text + utf8_mark_length(text), JSON_ALLOW_NUL, NULL);
		vec_each(word, &scope->words)
			if (**word == '/')
				add_names(settings, *word, &scope->servers);
	}
	strv_sort(&scope->servers);
}

char *login_servers_narrow(const struct host_state *state, const char *host)
{
	if (!host)
		return NULL;
	AUTO(buf) text = { 0 };
	buf_puts(&text, host);
	vec_each(member, &state->agent->login_servers) {
		AUTO(scope) scope = { 0 };
		if (!strstr(host, member->first))
			continue;
		words_split(&scope.words, member->second);
		read_scope(&scope, state);
		json_members_filter(&text, &(struct strv){ &member->first, 1 }, is_in_scope, &scope);
	}
	return buf_take(&text);
}

char *login_servers_restore(const struct agent *agent, const char *changed, const char *host)
{
	json_auto_t *whole = json_loads(changed, 0, NULL);
	json_auto_t *real = host ? json_loads(host, 0, NULL) : NULL;
	bool has_any = false;
	vec_each(member, &agent->login_servers)
		has_any |= json_object_set(whole, member->first, json_object_get(real, member->first)) == 0;
	return has_any ? json_dumps(whole, JSON_INDENT(2)) : xstrdup(changed);
}
