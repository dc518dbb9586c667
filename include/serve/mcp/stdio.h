/* The protocol's transport on standard input and output: one message to a line. */
#pragma once

#include "base/error.h"
#include "serve/mcp/protocol.h"

/* Returns at the end of the input, or once stop, which may be -1, is readable. No call is running by then. */
int mcp_serve(const struct mcp_server *server, int stop, struct error *err);
