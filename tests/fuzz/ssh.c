/* What a sandbox asks of the filtering ssh-agent, over one connection: requests, each after its length. */
#include "fuzz.h"
#include "ssh/filter.h"
#include "ssh/key.h"
#include "sys/fd.h"

#define BLOB(name)                                                     \
	{                                                              \
		(char[]){ "\0\0\0\013ssh-ed25519\0\0\0\004" name }, 23 \
	}

enum { NOW = 1000, USERAUTH_REQUEST = 50 };

static struct known_key known[] = { { TRUST_KEY, BLOB("host") },
				    { TRUST_AUTHORITY, BLOB("auth") },
				    { TRUST_REVOKED, BLOB("gone") } };
static struct identity identity = { BLOB("mine") };
static const struct ssh_host host = { .name = "example",
				      .key_name = (char[]){ "example.org" },
				      .users = { (char *[]){ (char[]){ "git" } }, 1 },
				      .known = { known, ARRAY_LEN(known) },
				      .identities = { &identity, 1 } };

static bool starts_with(struct wire wire, const struct buf *start)
{
	return wire.len >= start->len && memcmp(wire.data, start->data, start->len) == 0;
}

/* Only to the granted host, or to one that its authority vouches for, and not as a forwarded agent. */
static void check_bind(struct wire request)
{
	assert(!request.data[request.len - 1]);
	wire_number(&request, 1);
	wire_string(&request);
	AUTO(key) key = { 0 };
	bool parsed = key_parse(&key, wire_string(&request));
	assert(parsed && !wire_equal(wire_of(&key.plain), wire_of(&known[TRUST_REVOKED].blob)));
	assert(wire_equal(wire_of(&key.plain), wire_of(&known[TRUST_KEY].blob)) ||
	       (key.certifies_host && wire_equal(key.authority, wire_of(&known[TRUST_AUTHORITY].blob)) &&
		key.valid_from <= NOW && NOW < key.valid_until));
}

/* Only a login as the granted user, in the session that was bound. */
static void check_signing(struct wire request, const struct buf *session)
{
	AUTO(buf) head = { 0 };
	AUTO(buf) login = { 0 };
	wire_put_number(&head, AGENT_SIGN, 1);
	wire_put_string(&head, identity.blob.data, identity.blob.len);
	wire_put_string(&login, buf_text(session), session->len);
	wire_put_number(&login, USERAUTH_REQUEST, 1);
	wire_put_string(&login, "git", strlen("git"));
	wire_put_string(&login, "ssh-connection", strlen("ssh-connection"));
	assert(starts_with(request, &head));
	struct wire rest = { request.data + head.len, request.len - head.len };
	struct wire signed_data = wire_string(&rest);
	assert(starts_with(signed_data, &login) && rest.len == 4);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	AUTO_FD int connection = memory_file(data, len);
	AUTO(ssh_filter) filter = { &host };
	AUTO(buf) request = { 0 };
	AUTO(buf) framed = { 0 };
	while (wire_receive(connection, &request) == 0) {
		wire_put_string(&framed, request.data, request.len);
		struct ruling ruling = ssh_filter_judge(&filter, wire_of(&request), NOW);
		if (ruling.kind == RULING_BIND) {
			assert(!filter.bound);
			check_bind(wire_of(&request));
			filter.bound = true;
		} else if (ruling.kind == RULING_SIGN) {
			assert(filter.bound && ruling.identity == &identity);
			check_signing(wire_of(&request), &filter.session);
		} else if (ruling.kind == RULING_LIST) {
			assert(same_bytes(&request, &(char){ AGENT_LIST }, 1));
		}
	}
	assert(framed.len <= len && same_bytes(&framed, data, framed.len));
	return 0;
}
