/*
 * What the connector allows, which the supervisor can change, and the connections that it has handed out under
 * that. It keeps a copy of each for as long as the frontend holds the socket on which it came, so that it can end
 * them itself when a host is revoked. Any thread may call these.
 */
#pragma once

#include <pthread.h>

#include "grants/proxy/allowlist.h"

struct access {
	struct domain_rules allowed;
	int updates; /* the socket on which the supervisor sends new rules, and gets READY once they hold */
	int epoll;
	pthread_mutex_t lock;
	VEC(struct lease *) leases;
};

/* Starts the thread that takes the updates. Call it once the process is confined. */
int access_start(struct access *access, struct error *err);

/* As in grants/proxy/allowlist.h. */
bool access_allows(struct access *access, const char *host, uint16_t port);
void access_filter(struct access *access, struct addresses *addresses, uint16_t port);

/*
 * Watches a connection to host, which is known to lead to these addresses, until the peer of holder closes. Copies
 * all that it needs. Fails if there is no room, or if the host has been revoked since it was checked.
 */
int access_lease(struct access *access, const char *host, uint16_t port, const struct addresses *addresses,
		 int server, int holder);
