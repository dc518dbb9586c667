#include "serve/mcp/protocol.h"

#include "base/text.h"
#include "base/utf8.h"

#define META "io.modelcontextprotocol/"

/* Newest first. All but the first open with "initialize". */
static const char *const revisions[] = {
	"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", NULL
};

static json_t *refuse(enum mcp_fault code, const char *message)
{
	return json_pack("{s{si ss}}", "error", "code", code, "message", message);
}

static json_t *list_revisions(void)
{
	json_t *list = json_array();
	for (const char *const *revision = revisions; *revision; revision++)
		json_array_append_new(list, json_string(*revision));
	return list;
}

/* NULL if it is no string. One that holds a NUL names nothing, and must not pass for its first part. */
static const char *name_of(const json_t *value)
{
	const char *text = json_string_value(value);
	return text && strlen(text) != json_string_length(value) ? "" : text;
}

static int find_revision(const json_t *name)
{
	return json_is_string(name) ? text_index(revisions, name_of(name)) : -1;
}

static json_t *describe_self(const struct mcp_server *server)
{
	return json_pack("{ss ss}", "name", server->name, "version", VERSION);
}

static json_t *initialize(const struct mcp_server *server, const json_t *params)
{
	int wanted = find_revision(json_object_get(params, "protocolVersion"));
	return json_pack("{ss s{s{}} so ss}", "protocolVersion", revisions[wanted > 0 ? wanted : 1], "capabilities",
			 "tools", "serverInfo", describe_self(server), "instructions", server->instructions);
}

static json_t *discover(const struct mcp_server *server)
{
	return json_pack("{so s{s{}} ss}", "supportedVersions", list_revisions(), "capabilities", "tools",
			 "instructions", server->instructions);
}

/* Adds what the stateless revision asks of a result. Another run may have other tools, so none is to be kept. */
static void add_stateless_fields(const struct mcp_server *server, json_t *result, bool cacheable)
{
	json_object_update_new(result, json_pack("{ss s{so}}", "resultType", "complete", "_meta", META "serverInfo",
						 describe_self(server)));
	if (cacheable)
		json_object_update_new(result, json_pack("{si ss}", "ttlMs", 0, "cacheScope", "private"));
}

/* An object with either "result" or "error". */
static json_t *perform(const struct mcp_server *server, const char *method, const json_t *params, int cancel)
{
	json_t *revision = json_object_get(json_object_get(params, "_meta"), META "protocolVersion");
	if (revision && find_revision(revision) < 0)
		return json_pack("{s{si ss s{so sO}}}", "error", "code", MCP_UNSUPPORTED_VERSION, "message",
				 "Unsupported protocol version", "data", "supported", list_revisions(), "requested",
				 revision);

	const char *tool = name_of(json_object_get(params, "name"));
	bool discovers = streq(method, "server/discover");
	bool lists = streq(method, "tools/list");
	json_t *result;
	if (streq(method, "initialize"))
		result = initialize(server, params);
	else if (streq(method, "ping"))
		result = json_object();
	else if (discovers)
		result = discover(server);
	else if (lists)
		result = json_pack("{sO}", "tools", server->tools);
	else if (streq(method, "tools/call"))
		result = server->call(server->subject, tool ? tool : "", json_object_get(params, "arguments"),
				      cancel);
	else
		return refuse(MCP_METHOD_NOT_FOUND, "Method not found");

	if (!result)
		return refuse(MCP_INVALID_PARAMS, "Unknown tool; tools/list names those that there are");
	if (discovers || find_revision(revision) == 0)
		add_stateless_fields(server, result, discovers || lists);
	return json_pack("{so}", "result", result);
}

static json_t *wrap_reply(json_t *outcome, json_t *id)
{
	json_t *reply = json_pack("{ss sO?}", "jsonrpc", "2.0", "id", id);
	json_object_update_new(reply, outcome);
	return reply;
}

json_t *mcp_refuse(json_t *id, enum mcp_fault code, const char *message)
{
	return wrap_reply(refuse(code, message), id);
}

/* NULL for a notification or a response, which get none. */
static json_t *reply_to_message(const struct mcp_server *server, const json_t *message, int cancel)
{
	const char *version = name_of(json_object_get(message, "jsonrpc"));
	const char *method = name_of(json_object_get(message, "method"));
	json_t *id = json_object_get(message, "id");
	bool has_id = json_is_string(id) || json_is_integer(id);
	if (method ? !id : json_object_get(message, "result") || json_object_get(message, "error"))
		return NULL;
	if (!has_id || !method || !version || !streq(version, "2.0"))
		return mcp_refuse(has_id ? id : NULL, MCP_INVALID_REQUEST, "Invalid request");
	return wrap_reply(perform(server, method, json_object_get(message, "params"), cancel), id);
}

/* Only the revision 2025-03-26 has batches. */
json_t *mcp_reply(const struct mcp_server *server, const json_t *message, int cancel)
{
	enum { BATCH_LIMIT = 1000 };
	if (!json_array_size(message))
		return reply_to_message(server, message, cancel);
	if (json_array_size(message) > BATCH_LIMIT)
		return mcp_refuse(NULL, MCP_INVALID_REQUEST, "The batch has more than 1000 messages");

	json_auto_t *replies = json_array();
	for (size_t i = 0; i < json_array_size(message); i++)
		json_array_append_new(replies, reply_to_message(server, json_array_get(message, i), cancel));
	return json_array_size(replies) ? json_incref(replies) : NULL;
}

static bool has_method(const json_t *message, const char *method)
{
	return same_text(name_of(json_object_get(message, "method")), method);
}

json_t *mcp_call_id(const json_t *message)
{
	return has_method(message, "tools/call") ? json_object_get(message, "id") : NULL;
}

json_t *mcp_cancelled_id(const json_t *message)
{
	return has_method(message, "notifications/cancelled")
		       ? json_object_get(json_object_get(message, "params"), "requestId")
		       : NULL;
}

json_t *mcp_result(const char *text, size_t len, bool is_error)
{
	AUTO(buf) valid = { 0 };
	utf8_repair_bytes(text, len, &valid);
	return json_pack("{s[{ss ss%}] sb}", "content", "type", "text", "text", valid.data, valid.len, "isError",
			 is_error);
}
