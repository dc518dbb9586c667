/*
 * Checks what a sandbox asks of an ssh-agent (draft-ietf-sshm-ssh-agent, and OpenSSH's PROTOCOL.agent).
 *
 * ssh first binds its connection to the agent: it sends the session's id, as the host's key has signed it. That id
 * is a hash over the host's key, so no other host accepts a login that names it. A key signs nothing but such a
 * login.
 */
#pragma once

#include "grants/ssh/host.h"
#include "grants/ssh/wire.h"

/* One for each connection. */
struct ssh_filter {
	const struct ssh_host *host;
	bool tried; /* to bind, which it may do once */
	bool bound; /* the caller's to set */
	struct buf session;
};

struct decision {
	enum {
		DECISION_REFUSE,
		DECISION_WRONG_USER, /* a refusal too */
		DECISION_LIST,
		DECISION_BIND, /* if an agent that checks signatures accepts the request */
		DECISION_SIGN,
	} kind;
	const struct identity *identity; /* to sign with */
	struct wire user;                /* the wrong one */
};

struct decision ssh_filter_check(struct ssh_filter *filter, struct wire request, uint64_t now);

/* The answer to a request for the identities. A session with another host is offered none. */
void ssh_filter_list(const struct ssh_filter *filter, struct buf *answer);
void ssh_filter_free(struct ssh_filter *filter);
