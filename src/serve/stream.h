/* A command's output over HTTP as it comes: one JSON object to a line, of which the last is the outcome. */
#pragma once

#include <microhttpd.h>

#include "serve/commands.h"

/* ASCII, so that nothing which a sandbox wrote reaches a terminal as a control sequence. */
#define JSON_FLAGS (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

/* For which a client may neither send nor read. The time that a call takes does not count. */
enum { IDLE_SECONDS = 60 };

/* Takes the task, whose command has been started. */
struct MHD_Response *stream_respond(struct task *task, struct MHD_Connection *connection);
