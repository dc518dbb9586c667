/* Picks a host's keys from the user's agent, and loads the rest into the key agent. No private key is read here. */
#pragma once

#include "base/sys/report.h"
#include "grants/ssh/key_agent.h"

/* A key that cannot be loaded is a warning, unless the host is left with none. */
int identities_load(struct ssh_host *host, const struct ssh_programs *programs, const struct key_agent *key_agent,
		    struct report *report, struct error *err);
