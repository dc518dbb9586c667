/* Waits until a sidecar can serve. One that ends first, or takes too long, fails with the end of its log. */
#pragma once

#include "run/agent/sidecar_sandbox.h"

/* Has one process answer MCP's initialize, and ends it: a client has to be the first to speak to its process. */
int sidecar_await_stdio(struct server *server, struct error *err);

/* Starts the server, and leaves it running once its port takes a connection. */
int sidecar_await_http(struct server *server, struct error *err);
