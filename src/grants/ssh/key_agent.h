/*
 * The key agent: an ssh-agent of the run's own, outside the sandbox. It holds the keys that come from files, and
 * checks hosts' signatures, which the user's agent may not do. Its socket has no name, and it dies with agentwrap.
 */
#pragma once

#include <sys/types.h>

#include "base/sys/report.h"
#include "grants/ssh/host.h"

struct key_agent {
	pid_t pid;
	int socket; /* an O_PATH descriptor */
};

int key_agent_start(struct key_agent *key_agent, const char *program, struct error *err);

/*
 * Picks a host's keys from the user's agent, and has ssh-add load the rest into this one; no private key is read
 * here. A key that cannot be loaded is a warning, unless the host is left with none.
 */
int identities_load(struct ssh_host *host, const struct ssh_programs *programs, const struct key_agent *key_agent,
		    struct report *report, struct error *err);
void key_agent_free(struct key_agent *key_agent);
