/* A command's output over HTTP as it comes: one JSON object to a line, of which the last is the outcome. */
#pragma once

#include <microhttpd.h>

#include "serve/commands.h"

/* ASCII, so that nothing which a sandbox wrote reaches a terminal as a control sequence. */
#define JSON_FLAGS (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

/* For which a client may neither send nor read. The time that a call takes does not count. */
enum { IDLE_SECONDS = 60 };

/* One request's stay in a sandbox. */
struct visit {
	struct loan loan;
	struct task task;
};

#define VISIT_INIT                \
	{                         \
		.task = TASK_INIT \
	}

void visit_free(struct visit *visit);

/* Takes the visit, whose command has been started. */
struct MHD_Response *stream_respond(struct visit *visit, struct MHD_Connection *connection);
