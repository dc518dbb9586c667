/*
 * Port forwards: helpers that pass each connection to one fixed place, and read none of it. They run confined, as
 * grants/helper/confine.h says. A connection may stay silent for ever, and either side may finish sending first.
 */
#pragma once

#include "plan/plan.h"

/*
 * Plans a door whose connections go to host and port, as seen from outside. The plan takes the door's path.
 * host is a name, looked up anew for each connection, or an address; both may be anything, loopback included.
 * NULL means the host's loopback, in either family. A connection that cannot be made is closed, and the first
 * failure is told to the user. The listeners of one origin share a process.
 *
 *	forward_plan(plan, (struct listener){ .family = AF_INET, .port = 2222 }, "example.org", 22, origin);
 */
void forward_plan(struct plan *plan, struct listener door, const char *host, uint16_t port, struct origin origin);

/*
 * The other way: plans to listen on the host's loopback, and to connect to port on the loopback of the sandbox's
 * network, which may be the host's. The run fails if host_port is taken.
 */
void forward_plan_inward(struct plan *plan, uint16_t host_port, uint16_t port, bool own_network,
			 struct origin origin);
