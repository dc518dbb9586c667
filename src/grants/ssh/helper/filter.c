#include "grants/ssh/helper/filter.h"

#include "grants/ssh/key.h"

enum { USERAUTH_REQUEST = 50 };

static const struct decision refusal = { DECISION_REFUSE };

static struct decision check_bind(struct ssh_filter *filter, struct wire *request, uint64_t now)
{
	if (!wire_is(wire_string(request), "session-bind@openssh.com") || filter->tried)
		return refusal;
	filter->tried = true;

	struct wire host_key = wire_string(request);
	struct wire session = wire_string(request);
	wire_string(request); /* the signature */
	bool forwarded = wire_number(request, 1) != 0;
	if (!wire_ended(request) || forwarded || !key_is_known(filter->host, host_key, now))
		return refusal;
	buf_add(&filter->session, session.data, session.len);
	return (struct decision){ DECISION_BIND };
}

/* RFC 4252, section 7; OpenSSH's own method adds the host's key at the end. */
static bool is_login(const struct ssh_filter *filter, struct wire data, struct wire *user)
{
	if (!wire_equal(wire_string(&data), wire_of(&filter->session)) || wire_number(&data, 1) != USERAUTH_REQUEST)
		return false;
	*user = wire_string(&data);
	if (!wire_is(wire_string(&data), "ssh-connection"))
		return false;
	struct wire method = wire_string(&data);
	bool is_signed = wire_number(&data, 1) == 1;
	wire_string(&data); /* the algorithm */
	wire_string(&data); /* the key, or a certificate for it */
	if (wire_is(method, "publickey-hostbound-v00@openssh.com"))
		wire_string(&data);
	else if (!wire_is(method, "publickey"))
		return false;
	return is_signed && wire_ended(&data);
}

static struct decision check_sign(const struct ssh_filter *filter, struct wire *request)
{
	const struct identity *identity = identities_find(filter->host, wire_string(request));
	struct wire data = wire_string(request);
	wire_number(request, 4); /* which hash */
	struct wire user;
	if (!wire_ended(request) || !filter->bound || !identity || !is_login(filter, data, &user))
		return refusal;
	vec_each(name, &filter->host->users)
		if (wire_is(user, *name))
			return (struct decision){ DECISION_SIGN, identity };
	return (struct decision){ DECISION_WRONG_USER, .user = user };
}

struct decision ssh_filter_check(struct ssh_filter *filter, struct wire request, uint64_t now)
{
	switch (wire_number(&request, 1)) {
	case AGENT_LIST:
		return wire_ended(&request) ? (struct decision){ DECISION_LIST } : refusal;
	case AGENT_EXTENSION:
		return check_bind(filter, &request, now);
	case AGENT_SIGN:
		return check_sign(filter, &request);
	default:
		return refusal;
	}
}

void ssh_filter_list(const struct ssh_filter *filter, struct buf *answer)
{
	const struct ssh_host *host = filter->host;
	size_t count = filter->tried && !filter->bound ? 0 : host->identities.len;
	wire_put_number(answer, AGENT_IDENTITIES, 1);
	wire_put_number(answer, count, 4);
	for (size_t i = 0; i < count; i++) {
		const struct buf *blob = &host->identities.items[i].blob;
		wire_put_string(answer, blob->data, blob->len);
		wire_put_string(answer, host->name, strlen(host->name));
	}
}

void ssh_filter_free(struct ssh_filter *filter)
{
	buf_free(&filter->session);
}
