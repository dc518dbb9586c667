/*
 * The messages of the Model Context Protocol, for a server that has only tools. It speaks the revisions that open
 * with "initialize", and the stateless one, in which each request names its revision. Every JSON result is the
 * caller's to release.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

struct mcp_server {
	const char *name;
	const char *instructions;
	json_t *tools; /* as tools/list gives them */

	/*
	 * NULL if there is no such tool. cancel, unless it is -1, becomes readable when the result is not wanted.
	 */
	json_t *(*call)(void *subject, const char *tool, const json_t *arguments, int cancel);
	void *subject;

	size_t line_limit;
	size_t most_calls; /* that may run at once, each in a thread; with 0, each ends before the next is read */
};

enum mcp_fault {
	MCP_PARSE_ERROR = -32700,
	MCP_INVALID_REQUEST = -32600,
	MCP_METHOD_NOT_FOUND = -32601,
	MCP_INVALID_PARAMS = -32602,
	MCP_INTERNAL_ERROR = -32603,
	MCP_UNSUPPORTED_VERSION = -32022,
};

/* The reply to a message or a batch; NULL if it gets none. */
json_t *mcp_reply(const struct mcp_server *server, const json_t *message, int cancel);

/* id may be NULL. */
json_t *mcp_refuse(json_t *id, enum mcp_fault code, const char *message);

/* The id of a request for a tool; and that of the request which a notification cancels. Else NULL. Borrowed. */
json_t *mcp_call_id(const json_t *message);
json_t *mcp_cancelled_id(const json_t *message);

/* A tool's result. A mistake in the arguments is one too, so that a model can learn from it. */
json_t *mcp_result(const char *text, size_t len, bool is_error);
