/* The keys by which a host is known. */
#pragma once

#include "grants/ssh/host.h"
#include "grants/ssh/wire.h"

/* Searches the files as ssh does. Fails if the host is in none. */
int known_hosts_search(struct ssh_host *host, const char *keygen, const struct strv *files, struct error *err);

/* Takes a line of known_hosts that names the host. */
void known_hosts_add(struct ssh_host *host, const char *line);

/* Whether a key or a certificate is the host's, provided that the certificate's signature holds. */
bool key_is_known(const struct ssh_host *host, struct wire blob, uint64_t now);
