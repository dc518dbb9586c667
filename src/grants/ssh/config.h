/* The ssh config that a sandbox gets. */
#pragma once

#include "grants/ssh/host.h"

/* The files that the sandbox gets for each granted host. */
#define SSH_AGENT_SOCKET "agent"
#define SSH_ROUTE_SOCKET "route"
#define SSH_KNOWN_HOSTS "known_hosts"
#define SSH_REVOKED_KEYS "revoked"

/* The path of one, by the host's index, for the caller to free. */
char *ssh_sandbox_path(size_t index, const char *name);
char *ssh_certificate_path(size_t index, size_t certificate);

void ssh_config_write(const struct ssh_host *hosts, size_t count, struct buf *out);
