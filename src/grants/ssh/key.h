/* Public keys and certificates (OpenSSH's PROTOCOL.certkeys), taken apart. No signature is checked here. */
#pragma once

#include "grants/ssh/host.h"
#include "grants/ssh/wire.h"

struct key {
	struct buf plain; /* without its certificate, if it came with one */

	/* Borrowed from a host's certificate. */
	bool certifies_host;
	struct wire authority;
	struct wire principals;
	uint64_t valid_from;
	uint64_t valid_until;
};

/* The key needs freeing either way. */
bool key_parse(struct key *key, struct wire blob);
void key_free(struct key *key);

/* Whether it is a host's certificate for this name at this time. */
bool key_is_certified_as(const struct key *key, const char *name, uint64_t now);

/* Whether a key or a certificate is the host's, provided that the certificate's signature holds. */
bool key_is_known(const struct ssh_host *host, struct wire blob, uint64_t now);

/* The host's identity with this public key, or NULL. */
const struct identity *identities_find(const struct ssh_host *host, struct wire blob);
