/* A command's output over HTTP as it comes: one JSON object to a line, of which the last is the outcome. */
#pragma once

#include <microhttpd.h>

#include "serve/commands.h"

/* ASCII, so that nothing which a sandbox wrote reaches a terminal as a control sequence. */
#define JSON_FLAGS (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

/* For which a client may neither send nor read. The time that a call takes does not count. */
enum { IDLE_SECONDS = 60 };

/* The sandbox that a request names, and the job that it runs there. */
struct http_call {
	struct pool_ref ref;
	struct task task;
};

#define HTTP_CALL_INIT            \
	{                         \
		.task = TASK_INIT \
	}

void http_call_free(struct http_call *call);

/* Takes the call, whose command has been started. */
struct MHD_Response *stream_respond(struct http_call *call, struct MHD_Connection *connection);
