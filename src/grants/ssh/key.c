#include "grants/ssh/key.h"

#include <fnmatch.h>

enum { HOST_CERTIFICATE = 2 };

static const struct kind {
	const char *certified;
	const char *plain;
	int fields; /* the strings that make up the public key */
} kinds[] = {
	{ "ssh-ed25519-cert-v01@openssh.com", "ssh-ed25519", 1 },
	{ "ssh-rsa-cert-v01@openssh.com", "ssh-rsa", 2 },
	{ "ecdsa-sha2-nistp256-cert-v01@openssh.com", "ecdsa-sha2-nistp256", 2 },
	{ "ecdsa-sha2-nistp384-cert-v01@openssh.com", "ecdsa-sha2-nistp384", 2 },
	{ "ecdsa-sha2-nistp521-cert-v01@openssh.com", "ecdsa-sha2-nistp521", 2 },
	{ "sk-ssh-ed25519-cert-v01@openssh.com", "sk-ssh-ed25519@openssh.com", 2 },
	{ "sk-ecdsa-sha2-nistp256-cert-v01@openssh.com", "sk-ecdsa-sha2-nistp256@openssh.com", 3 },
};

static bool parse_certificate(struct key *key, const struct kind *kind, struct wire *rest)
{
	wire_string(rest); /* the nonce */
	wire_put_string(&key->plain, kind->plain, strlen(kind->plain));
	for (int i = 0; i < kind->fields; i++) {
		struct wire field = wire_string(rest);
		wire_put_string(&key->plain, field.data, field.len);
	}
	wire_number(rest, 8); /* the serial number */
	bool of_host = wire_number(rest, 4) == HOST_CERTIFICATE;
	wire_string(rest); /* the key's id */
	key->principals = wire_string(rest);
	key->valid_from = wire_number(rest, 8);
	key->valid_until = wire_number(rest, 8);
	key->certifies_host = !wire_string(rest).len && of_host; /* No critical option is defined for a host. */
	wire_string(rest);                                       /* extensions */
	wire_string(rest);                                       /* reserved */
	key->authority = wire_string(rest);
	wire_string(rest); /* the signature */
	return wire_ended(rest);
}

bool key_parse(struct key *key, struct wire blob)
{
	struct wire rest = blob;
	struct wire type = wire_string(&rest);
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		if (wire_is(type, kinds[i].certified))
			return parse_certificate(key, &kinds[i], &rest);
	buf_add(&key->plain, blob.data, blob.len);
	return !rest.broken;
}

void key_free(struct key *key)
{
	buf_free(&key->plain);
}

bool key_is_certified_as(const struct key *key, const char *name, uint64_t now)
{
	if (!key->certifies_host || now < key->valid_from || now >= key->valid_until)
		return false;
	for (struct wire rest = key->principals; rest.len;) {
		struct wire principal = wire_string(&rest);
		AUTO_FREE char *pattern = xstrndup((const char *)principal.data, principal.len);
		if (wire_is(principal, pattern) && fnmatch(pattern, name, FNM_NOESCAPE) == 0)
			return true;
	}
	return !key->principals.len;
}

static bool has(const struct ssh_host *host, enum trust trust, struct wire blob)
{
	vec_each(key, &host->known)
		if (key->trust == trust && wire_equal(wire_of(&key->blob), blob))
			return true;
	return false;
}

bool key_is_known(const struct ssh_host *host, struct wire blob, uint64_t now)
{
	AUTO(key) key = { 0 };
	if (!key_parse(&key, blob) || has(host, TRUST_REVOKED, blob) ||
	    has(host, TRUST_REVOKED, wire_of(&key.plain)))
		return false;
	if (has(host, TRUST_KEY, wire_of(&key.plain)))
		return true;
	return key.certifies_host && has(host, TRUST_AUTHORITY, key.authority) &&
	       !has(host, TRUST_REVOKED, key.authority) && key_is_certified_as(&key, host->key_name, now);
}

const struct identity *identities_find(const struct ssh_host *host, struct wire blob)
{
	vec_each(identity, &host->identities)
		if (wire_equal(wire_of(&identity->blob), blob))
			return identity;
	return NULL;
}
