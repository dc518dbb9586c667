/* The host's own proxies, as the usual variables name them. Pure. */
#pragma once

#include "base/error.h"
#include "grants/net/address.h"

struct upstream {
	const char *variable;
	char *host; /* NULL if there is no proxy */
	uint16_t port;
	char *login; /* USER[:PASSWORD], still percent-encoded; or NULL */
};

struct upstreams {
	struct upstream plain;
	struct upstream tunnel;
	char *no_proxy;
};

/* Fails on a proxy that cannot be used, without quoting it. Needs freeing either way. NULL is an empty environment.
 */
int upstreams_read(struct upstreams *upstreams, char *const *environment, struct error *err);
void upstreams_free(struct upstreams *upstreams);

/* The proxy for a normalized host, or NULL to go directly. */
const struct upstream *upstreams_choose(const struct upstreams *upstreams, const char *host, uint16_t port,
					bool plain);

/* The Proxy-Authorization line, or an empty string. The caller frees it. */
char *upstream_authorization(const struct upstream *upstream);
