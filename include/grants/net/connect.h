/* Outgoing TCP connections. These calls wait, so each connection makes them in a thread of its own. */
#pragma once

#include <sys/socket.h>

#include "base/error.h"
#include "grants/net/address.h"

enum { DIAL_SECONDS = 30 };

union socket_address {
	struct sockaddr any;
	struct sockaddr_in four;
	struct sockaddr_in6 six;
};

union socket_address socket_address(const struct in6_addr *address, uint16_t port);

/* Appends the addresses of a name, best first; or the address that host spells. */
int dial_lookup(const char *host, struct addresses *found, struct error *err);

/*
 * Connects to the first address that answers, giving each a short head start over the next. Returns a non-blocking
 * socket, or -1 with errno set.
 */
int dial(const struct addresses *addresses, uint16_t port);

/* Whether the connection's peer may be this machine. */
bool dial_peer_is_local(int fd);
