/* The host's own proxies, as the usual variables name them. Pure. */
#pragma once

#include "base/error.h"
#include "grants/net/address.h"

struct upstream {
	const char *variable;
	char *host; /* NULL if there is no proxy */
	uint16_t port;

	/* USER:PASSWORD, within the environment. */
	const char *login;
	size_t login_len;
};

struct upstreams {
	struct upstream plain;
	struct upstream tunnel;
	char *no_proxy;
};

/* Reads [SCHEME://][LOGIN@]HOST[:PORT]. The host, NULL if malformed, is the caller's; the port stays if there is
 * none. */
void upstream_parse(struct upstream *upstream, const char *url);

/* Fails on a proxy that cannot be used, without quoting it. Needs freeing either way. */
int upstreams_read(struct upstreams *upstreams, char *const *environment, struct error *err);
void upstreams_free(struct upstreams *upstreams);

/* The proxy for a normalized host, or NULL to go directly. */
const struct upstream *upstreams_choose(const struct upstreams *upstreams, const char *host, uint16_t port,
					bool plain);

/* The Proxy-Authorization line, or an empty string. The caller frees it. */
char *upstream_authorization(const struct upstream *upstream);
