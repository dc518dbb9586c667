/* Which hosts the proxy may reach. Pure. */
#pragma once

#include "config/grants.h"
#include "grants/net/address.h"

/* host is normalized. An address matches only a rule for that address, and "*.a" matches below a, not a itself. */
bool allowlist_allows(const struct domain_rules *rules, const char *host, uint16_t port);

/* Removes what a name must not lead to: the local addresses that have no rule of their own. Keeps the order. */
void allowlist_filter(const struct domain_rules *rules, struct addresses *addresses, uint16_t port);

/* The narrowest value for --allow-domain that allows it. The caller frees it. */
char *allowlist_suggest(const char *host, uint16_t port);
