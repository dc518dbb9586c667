/* Hosts and addresses as values; nothing here touches the network. An IPv4 address is held in its mapped form. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/url.h"
#include "base/vec.h"

NAMED_VEC(addresses, struct in6_addr);

void addresses_free(struct addresses *addresses);

struct in6_addr address_from_ipv4(struct in_addr four);

/* Takes every spelling that a resolver takes, such as 127.1 and 0x7f000001. */
bool address_parse(const char *text, struct in6_addr *address);

/* The usual spelling, for the caller to free. */
char *address_text(const struct in6_addr *address);

/* Whether it is loopback, link-local or unspecified, or embeds such an IPv4 address. */
bool address_is_local(const struct in6_addr *address);

/*
 * A host's one spelling: an address as above, or a name in lower case without a final dot. NULL if it
 * is neither.
 */
char *host_normalize(const char *text, size_t len);

/* HOST:PORT or [ADDRESS]:PORT, without the port if it is 0. The caller frees it. */
char *host_with_port(const char *host, uint16_t port);

/* The normalized host, or NULL for a login or a malformed host or port. *port changes only if there is one. */
char *host_of_url(const struct url *url, uint16_t *port);

/* The same for HOST[:PORT]. */
char *host_split(const char *text, size_t len, uint16_t *port);

/* Whether host is a name that ends in a dot and domain. */
bool host_is_below(const char *host, const char *domain);

/* Whether a normalized host is localhost or a local address, without a lookup. */
bool host_is_local(const char *host);
