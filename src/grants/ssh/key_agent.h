/*
 * The key agent: an ssh-agent of the run's own, outside the sandbox. It holds the keys that come from files, and
 * checks hosts' signatures, which the user's agent may not do. Its socket has no name, and it dies with agentwrap.
 */
#pragma once

#include <sys/types.h>

#include "grants/ssh/host.h"

struct key_agent {
	pid_t pid;
	int socket; /* an O_PATH descriptor */
};

int key_agent_start(struct key_agent *key_agent, const char *program, struct error *err);

/* Has ssh-add load a file, and ask for its passphrase. */
int key_agent_add(const struct key_agent *key_agent, const char *program, const char *file, struct error *err);

void key_agent_free(struct key_agent *key_agent);
