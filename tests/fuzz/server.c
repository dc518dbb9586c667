/*
 * What a client sends to a server. JSON is an MCP message, and the arguments of a new sandbox. Anything else has a
 * line each for the method, the URL, the Host, the Origin, the Authorization and the address of --serve.
 */
#include <errno.h>

#include "fuzz.h"
#include "grants/net/address.h"
#include "serve/auth.h"
#include "serve/max_policy.h"
#include "serve/mcp/arguments.h"
#include "serve/mcp/protocol.h"
#include "serve/routes.h"

#define TOKEN "s3cret"

static const struct max_policy ceilings[] = {
	{ { MODE_REVIEW, true, 300000, 1800000, 512 << 20, 1000, 100 }, { .dir = 0 }, true },
	{ { MODE_WRITE, false, 1, 0, 8 << 20, 0, 0 }, { .dir = 0 }, false },
	{ { MODE_READ, false, 300000, 1 }, { .dir = -1 }, false },
	{ { MODE_NONE, false, 300000 }, { .dir = -1 }, false },
};

/* 0 is no limit. */
static bool is_within(int64_t value, int64_t most)
{
	return most ? value > 0 && value <= most : value >= 0;
}

static void check_settings(const struct served_settings *settings, const struct max_policy *max_policy)
{
	const struct served_settings *most = &max_policy->settings;
	assert(settings->mode == most->mode || settings->mode == MODE_NONE ||
	       (settings->mode == MODE_READ && most->mode != MODE_NONE));
	assert(settings->network <= most->network);
	assert(is_within(settings->timeout, most->timeout) && is_within(settings->expiry, most->expiry));
	assert(is_within(settings->memory, most->memory) && is_within(settings->cpus, most->cpus));
	assert(is_within(settings->pids, most->pids));
	assert((!settings->memory || max_policy->site.dir >= 0) && (!settings->cpus || max_policy->limits_cpu));
}

/* A client that asks for the settings that it was told gets the same ones. */
static void check_description(const struct served_settings *settings, const struct max_policy *max_policy)
{
	json_auto_t *told = served_settings_describe(settings);
	json_auto_t *asked = json_copy(told);
	json_object_update(asked, json_object_get(told, "limits"));
	json_object_del(asked, "limits");

	struct served_settings again;
	AUTO(strv) variables = { 0 };
	AUTO(error) err = { 0 };
	int result = max_policy_narrow(max_policy, asked, &again, &variables, &err);
	assert(result == 0);
	json_auto_t *retold = served_settings_describe(&again);
	assert(json_equal(told, retold));
}

static void try_max_policy(const struct max_policy *max_policy, const json_t *arguments)
{
	struct served_settings settings;
	AUTO(strv) variables = { 0 };
	AUTO(error) err = { 0 };
	if (!succeeded(max_policy_narrow(max_policy, arguments, &settings, &variables, &err), &err)) {
		assert(err.code == EINVAL || err.code == EPERM);
		return;
	}
	check_settings(&settings, max_policy);
	check_description(&settings, max_policy);
	assert(variables.len == json_object_size(json_object_get(arguments, "env")));
	vec_each(variable, &variables)
		assert(**variable != '=' && (*variable)[strspn(*variable, ALPHANUMERIC "_")] == '=');
}

static json_t *call(void *subject, const char *tool, const json_t *arguments, int cancel)
{
	const char *text = NULL;
	AUTO(error) err = { 0 };
	if (!streq(tool, "echo"))
		return NULL;
	if (!succeeded(arguments_check(arguments, ARGV("text"), &err), &err) ||
	    !succeeded(argument_text(arguments, "text", true, &text, &err), &err))
		return mcp_result(err.text, strlen(err.text), true);
	assert(strlen(text) == json_string_length(json_object_get(arguments, "text")));
	return mcp_result(text, strlen(text), false);
}

/* To the last byte, as whatever stands between the client and the server would read it. */
static bool has_text(const json_t *object, const char *key, const char *text)
{
	json_auto_t *wanted = json_string(text);
	return json_equal(json_object_get(object, key), wanted);
}

static void check_reply(const json_t *message, const json_t *reply)
{
	const json_t *id = json_object_get(message, "id");
	const json_t *params = json_object_get(message, "params");
	bool has_id = json_is_string(id) || json_is_integer(id);
	if (json_is_string(json_object_get(message, "method")))
		assert(!reply == !id);
	if (!reply)
		return;
	const json_t *result = json_object_get(reply, "result");
	assert(has_text(reply, "jsonrpc", "2.0") && !result != !json_object_get(reply, "error"));
	assert(json_equal(json_object_get(reply, "id"), has_id ? id : json_null()));
	assert(!result || (has_id && has_text(message, "jsonrpc", "2.0")));
	if (json_object_get(result, "content"))
		assert(has_text(message, "method", "tools/call") && has_text(params, "name", "echo") &&
		       mcp_call_id(message) == id);
	else if (result)
		assert(!mcp_call_id(message));
}

static void try_message(const json_t *message)
{
	json_auto_t *tools = json_array();
	struct mcp_server server = { "fuzz", "Echoes.", tools, call };
	json_auto_t *reply = mcp_reply(&server, message, -1);
	AUTO_FREE char *line = reply ? json_dumps(reply, JSON_COMPACT) : NULL;
	assert(!reply || (line && !strchr(line, '\n')));
	assert(!mcp_cancelled_id(message) || has_text(message, "method", "notifications/cancelled"));
	if (!json_array_size(message))
		check_reply(message, reply);
	if (!json_array_size(message) || json_is_object(reply))
		return;

	size_t answered = 0;
	for (size_t i = 0; i < json_array_size(message); i++) {
		const json_t *member = json_array_get(message, i);
		json_auto_t *alone = json_is_array(member)
					     ? mcp_refuse(NULL, MCP_INVALID_REQUEST, "Invalid request")
					     : mcp_reply(&server, member, -1);
		assert(!alone || json_equal(alone, json_array_get(reply, answered)));
		answered += alone != NULL;
	}
	assert(answered == json_array_size(reply));
}

static void try_route(const char *method, const char *url)
{
	struct request request = { 0 };
	AUTO(strv) allowed = { 0 };
	bool found = routes_find(&request, method, url, &allowed);
	AUTO_FREE char *id = request.id;
	assert(found == (request.route != NULL) && !strv_has(&allowed, method));
	if (!found)
		return;
	const char *pattern = request.route->pattern;
	const char *mark = strstr(pattern, "{id}");
	assert(!mark || (id && *id && !strchr(id, '/')));
	AUTO_FREE char *filled =
		mark ? xasprintf("%.*s%s%s", (int)(mark - pattern), pattern, id, mark + strlen("{id}"))
		     : xstrdup(pattern);
	assert(streq(filled, url) && streq(request.route->method, method));
}

/* A name that another site controls is never admitted, however it is dressed up. */
static void check_host(const struct auth *auth, const char *host, const char *origin)
{
	struct in6_addr address;
	if (origin && auth_accepts_origin(origin, host))
		assert(host && text_after(origin, "http") && strcasecmp(strstr(origin, "://") + 3, host) == 0);
	if (!auth_accepts_host(auth, host))
		return;
	AUTO_FREE char *name =
		xstrndup(host + (*host == '['), strcspn(host, *host == '[' ? "]" : ":") - (*host == '['));
	if (text_ends_with(name, "."))
		name[strlen(name) - 1] = '\0';
	assert(address_parse(name, &address) || strcasecmp(name, "localhost") == 0);
}

static void check_token(const char *authorization)
{
	AUTO(auth) auth = { 0 };
	assert(!auth_accepts_token(&auth, authorization));
	char variable[] = TOKEN_VARIABLE "=" TOKEN "\n";
	putenv(variable);
	auth_take_token(&auth);
	AUTO(strv) words = { 0 };
	strv_split_words(&words, authorization ? authorization : "", " \t\r");
	bool right = authorization && words.len == 2 &&
		     strncasecmp(authorization, "bearer ", strlen("bearer ")) == 0 && streq(words.items[1], TOKEN);
	assert(auth_accepts_token(&auth, authorization) == right);
}

static void try_request(const struct strv *lines)
{
	enum { METHOD, URL, HOST, ORIGIN, AUTHORIZATION, ADDRESS };
	AUTO(auth) auth = { 0 };
	AUTO(error) err = { 0 };
	if (lines->len > URL)
		try_route(lines->items[METHOD], lines->items[URL]);
	check_token(line_at(lines, AUTHORIZATION));
	const char *address = lines->len > ADDRESS ? lines->items[ADDRESS] : "8765";
	if (!succeeded(auth_read_address(&auth, address, &(struct strv){ 0 }, &err), &err))
		return;
	AUTO_FREE char *listening = address_text(&auth.address);
	assert(streq(listening, "::1") || text_after(listening, "127."));
	check_host(&auth, line_at(lines, HOST), line_at(lines, ORIGIN));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	json_auto_t *message = json_loadb((const char *)data, len, JSON_ALLOW_NUL | JSON_DECODE_ANY, NULL);
	AUTO(strv) lines = { 0 };
	if (!message) {
		strv_split(&lines, (const char *)data, len, '\n');
		try_request(&lines);
		return 0;
	}
	try_message(message);
	for (size_t i = 0; i < ARRAY_LEN(ceilings); i++)
		try_max_policy(&ceilings[i], message);
	return 0;
}
