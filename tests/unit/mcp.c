#include "serve/mcp/protocol.h"
#include "unit.h"

static json_t *call(void *subject, const char *tool, const json_t *arguments, int cancel)
{
	return strcmp(tool, "run") == 0 ? mcp_result("ran", strlen("ran"), false) : NULL;
}

static const struct {
	const char *version;
	const char *method;
	const char *tool;
	const char *revision;
	int fault;
} requests[] = {
	{ "2.0", "tools/call", "run", "2026-07-28", 0 },
	{ "2.0\\u0000x", "tools/call", "run", "2026-07-28", MCP_INVALID_REQUEST },
	{ "2.0", "tools/call\\u0000x", "run", "2026-07-28", MCP_METHOD_NOT_FOUND },
	{ "2.0", "tools/call", "run\\u0000x", "2026-07-28", MCP_INVALID_PARAMS },
	{ "2.0", "tools/call", "run", "2026-07-28\\u0000x", MCP_UNSUPPORTED_VERSION },
};

TEST_EACH(a_name_with_a_nul_does_not_pass_for_its_first_part, requests)
{
	AUTO_FREE char *line =
		xasprintf("{\"jsonrpc\":\"%s\",\"id\":1,\"method\":\"%s\",\"params\":{\"name\":\"%s\","
			  "\"_meta\":{\"io.modelcontextprotocol/protocolVersion\":\"%s\"}}}",
			  requests[row].version, requests[row].method, requests[row].tool, requests[row].revision);
	json_auto_t *message = json_loads(line, JSON_ALLOW_NUL, NULL);
	json_auto_t *reply = mcp_reply(&(struct mcp_server){ "test", .call = call }, message, -1);
	ck_assert_int_eq(json_integer_value(json_object_get(json_object_get(reply, "error"), "code")),
			 requests[row].fault);
	ck_assert(!json_object_get(reply, "result") == (requests[row].fault != 0));
}
