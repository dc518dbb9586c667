#include "run/agent/login_servers.h"

#include <jansson.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/sys/file.h"
#include "base/words.h"
#include "config/tools/json_members.h"

struct scope {
	struct strv texts; /* of the settings that may list a server */
	struct strv words; /* the project's file of servers, and then globs for servers that every project has */
};

static void scope_free(struct scope *scope)
{
	strv_free(&scope->texts);
	strv_free(&scope->words);
}

/* Whether a JSON text has an object under this name. */
static bool has_object(const char *text, const char *name)
{
	static const char blanks[] = " \t\r\n";
	AUTO_FREE char *quoted = xasprintf("\"%s\"", name);
	for (const char *at = text; (at = strstr(at, quoted));) {
		at += strlen(quoted);
		at += strspn(at, blanks);
		if (*at == ':' && at[1 + strspn(at + 1, blanks)] == '{')
			return true;
	}
	return false;
}

static bool any_has_object(const struct strv *texts, const char *name)
{
	vec_each(text, texts)
		if (has_object(*text, name))
			return true;
	return false;
}

/* The entry's name is the server's, up to a bar. */
static bool is_in_scope(const char *name, const void *data)
{
	const struct scope *scope = data;
	AUTO_FREE char *server = xstrndup(name, strcspn(name, "|"));
	return any_has_object(&scope->texts, server) ||
	       (scope->words.len && text_matches_any(name, (const char *const *)scope->words.items + 1, 0));
}

/* A project can list any name, so its list counts only once the agent has been at work there on the host. */
static void read_scope(struct scope *scope, const struct facts *facts, const struct host_state *state)
{
	vec_each(copy, &state->copies)
		strv_add(&scope->texts, buf_text(&copy->text));
	for (size_t i = 0; scope->words.len && i < facts->projects->len; i++) {
		AUTO_FREE char *path = path_join(facts->projects->items[i], scope->words.items[0]);
		bool is_known = any_has_object(&scope->texts, facts->projects->items[i]);
		AUTO_FD int file = is_known ? file_open_regular(AT_FDCWD, path) : -1;
		AUTO(buf) text = { 0 };
		if (file >= 0 && read_all(file, SMALL_FILE_LIMIT, &text) == 0)
			strv_take(&scope->texts, buf_take(&text));
	}
}

char *login_servers_narrow(const struct facts *facts, const struct host_state *state, const char *host)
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
		read_scope(&scope, facts, state);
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
