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
 * The first to answer, as a socket that does not block; -1 with errno set. A silent address delays the
 * next little.
 */
int dial(const struct addresses *addresses, uint16_t port);

/* Whether a connection may end on this machine. */
bool dial_stayed_here(int fd);
