/* The ssh-agent that a sandbox sees: the filter, between it and the agents that hold the keys. */
#pragma once

#include "grants/ssh/key_agent.h"

/* Serves one connection, in a process of its own, which it confines before it reads a byte. */
int ssh_agent_serve(const struct ssh_host *host, const struct key_agent *key_agent, int client, int link,
		    struct error *err);
