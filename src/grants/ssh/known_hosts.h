/* The keys by which a host is known. */
#pragma once

#include "grants/ssh/host.h"

/* Searches the files as ssh does. Fails if the host is in none. */
int known_hosts_search(struct ssh_host *host, const char *keygen, const struct strv *files, struct error *err);

/* Takes a line of known_hosts that names the host. */
void known_hosts_add(struct ssh_host *host, const char *line);
