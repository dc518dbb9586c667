/* Port forwards, for other grants. */
#pragma once

#include "plan/plan.h"

/*
 * Plans a listener in the sandbox whose connections go to host and port, as seen from outside. host is a name,
 * looked up anew for each connection, or an address; NULL means the host's loopback, in either family. A connection
 * that cannot be made is closed, with a warning the first time. The listeners of one origin share a process.
 */
void forward_plan(struct plan *plan, struct listener listener, const char *host, uint16_t port,
		  struct origin origin);
