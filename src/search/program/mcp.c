#include "search/program/mcp.h"

#include <stdio.h>

#include "base/text.h"
#include "search/program/tools.h"
#include "sys/fd.h"

#define META "io.modelcontextprotocol/"
#define INSTRUCTIONS "Offline documentation lies under /docs. Search it before you guess at an interface."

enum { LINE_LIMIT = 64 << 10 };

enum fault {
	PARSE_ERROR = -32700,
	INVALID_REQUEST = -32600,
	METHOD_NOT_FOUND = -32601,
	INVALID_PARAMS = -32602,
	UNSUPPORTED_VERSION = -32022,
};

/* Newest first. All but the first open with "initialize". */
static const char *const revisions[] = {
	"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", NULL
};

static json_t *refuse(enum fault code, const char *message)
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

static int find_revision(const json_t *name)
{
	return json_is_string(name) ? text_index(revisions, json_string_value(name)) : -1;
}

static json_t *describe_self(void)
{
	return json_pack("{ss ss}", "name", "agentwrap-docs", "version", VERSION);
}

static json_t *initialize(const json_t *params)
{
	int wanted = find_revision(json_object_get(params, "protocolVersion"));
	return json_pack("{ss s{s{}} so ss}", "protocolVersion", revisions[wanted > 0 ? wanted : 1], "capabilities",
			 "tools", "serverInfo", describe_self(), "instructions", INSTRUCTIONS);
}

static json_t *discover(void)
{
	return json_pack("{so s{s{}} ss}", "supportedVersions", list_revisions(), "capabilities", "tools",
			 "instructions", INSTRUCTIONS);
}

/* Adds what the stateless revision asks of a result. Another run may have other docs, so none is to be kept. */
static void add_stateless_fields(json_t *result, bool cacheable)
{
	json_object_update_new(result, json_pack("{ss s{so}}", "resultType", "complete", "_meta", META "serverInfo",
						 describe_self()));
	if (cacheable)
		json_object_update_new(result, json_pack("{si ss}", "ttlMs", 0, "cacheScope", "private"));
}

/* An object with either "result" or "error". */
static json_t *perform(const struct library *library, const char *method, const json_t *params)
{
	json_t *revision = json_object_get(json_object_get(params, "_meta"), META "protocolVersion");
	if (revision && find_revision(revision) < 0)
		return json_pack("{s{si ss s{so sO}}}", "error", "code", UNSUPPORTED_VERSION, "message",
				 "Unsupported protocol version", "data", "supported", list_revisions(), "requested",
				 revision);

	const char *tool = json_string_value(json_object_get(params, "name"));
	bool discovers = streq(method, "server/discover");
	bool lists = streq(method, "tools/list");
	json_t *result;
	if (streq(method, "initialize"))
		result = initialize(params);
	else if (streq(method, "ping"))
		result = json_object();
	else if (discovers)
		result = discover();
	else if (lists)
		result = json_pack("{so}", "tools", tools_describe(library));
	else if (streq(method, "tools/call"))
		result = tools_call(library, tool ? tool : "", json_object_get(params, "arguments"));
	else
		return refuse(METHOD_NOT_FOUND, "Method not found");

	if (!result)
		return refuse(INVALID_PARAMS, "Unknown tool; use search or read");
	if (discovers || find_revision(revision) == 0)
		add_stateless_fields(result, discovers || lists);
	return json_pack("{so}", "result", result);
}

static json_t *address(json_t *outcome, json_t *id)
{
	json_t *reply = json_pack("{ss sO?}", "jsonrpc", "2.0", "id", id);
	json_object_update_new(reply, outcome);
	return reply;
}

/* NULL for a notification or a response, which get none. */
static json_t *reply_to_message(const struct library *library, const json_t *message)
{
	const char *version = json_string_value(json_object_get(message, "jsonrpc"));
	const char *method = json_string_value(json_object_get(message, "method"));
	json_t *id = json_object_get(message, "id");
	bool has_id = json_is_string(id) || json_is_integer(id);
	if (method ? !id : json_object_get(message, "result") || json_object_get(message, "error"))
		return NULL;
	if (!has_id || !method || !version || !streq(version, "2.0"))
		return address(refuse(INVALID_REQUEST, "Invalid request"), has_id ? id : NULL);
	return address(perform(library, method, json_object_get(message, "params")), id);
}

/* Only the revision 2025-03-26 has batches. */
static json_t *reply_to_line(const struct library *library, const struct buf *line)
{
	if (line->len > LINE_LIMIT)
		return address(refuse(INVALID_REQUEST, "The message is longer than 64 KiB"), NULL);
	json_auto_t *message = json_loadb(line->data, line->len, JSON_DECODE_ANY, NULL);
	if (!message)
		return address(refuse(PARSE_ERROR, "Parse error"), NULL);
	if (!json_array_size(message))
		return reply_to_message(library, message);

	json_auto_t *replies = json_array();
	for (size_t i = 0; i < json_array_size(message); i++)
		json_array_append_new(replies, reply_to_message(library, json_array_get(message, i)));
	return json_array_size(replies) ? json_incref(replies) : NULL;
}

/* Of a line that is too long, just enough is kept to tell. */
static bool read_line(struct buf *line)
{
	int byte;
	buf_truncate(line, 0);
	while ((byte = getchar()) != EOF && byte != '\n')
		if (line->len <= LINE_LIMIT)
			buf_add(line, &(char){ (char)byte }, 1);
	return byte != EOF || line->len;
}

int mcp_serve(const struct library *library, struct error *err)
{
	AUTO(buf) line = { 0 };
	while (read_line(&line)) {
		if (strspn(buf_text(&line), " \t\r") == line.len)
			continue;
		json_auto_t *reply = reply_to_line(library, &line);
		if (reply &&
		    (json_dumpf(reply, stdout, JSON_COMPACT) < 0 || putchar('\n') == EOF || fflush(stdout) != 0))
			return fail_errno(err, "cannot write to standard output");
	}
	return 0;
}
