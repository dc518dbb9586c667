/* The ssh config that a sandbox gets. */
#pragma once

#include "grants/ssh/host.h"

/* Where the sandbox has a file of the host with this index, for the caller to free. The names are: */
#define SSH_AGENT_DOOR "agent"
#define SSH_ROUTE_DOOR "route"
#define SSH_KNOWN_HOSTS "known_hosts"
#define SSH_REVOKED_KEYS "revoked"
char *ssh_place(size_t index, const char *name);
char *ssh_certificate_place(size_t index, size_t certificate);

void ssh_config_write(const struct ssh_host *hosts, size_t count, struct buf *out);
