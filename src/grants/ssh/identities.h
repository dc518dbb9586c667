/* Picks a host's keys from the user's agent, and loads the rest into the key agent. No private key is read here. */
#pragma once

#include "base/sys/report.h"
#include "grants/ssh/key_agent.h"
#include "grants/ssh/wire.h"

/* A key that cannot be loaded is a warning, unless the host is left with none. */
int identities_load(struct ssh_host *host, const struct ssh_programs *programs, const struct key_agent *key_agent,
		    struct report *report, struct error *err);

/* The one with this public key, or NULL. */
const struct identity *identities_find(const struct ssh_host *host, struct wire blob);
