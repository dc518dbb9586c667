#include "grants/net/address.h"

#include <arpa/inet.h>

#include "base/text.h"

enum { NAME_LIMIT = 253, IPV4_OFFSET = 12 };

void addresses_free(struct addresses *addresses)
{
	free(addresses->items);
}

struct in6_addr address_from_ipv4(struct in_addr four)
{
	return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), four.s_addr } };
}

bool address_parse(const char *text, struct in6_addr *address)
{
	struct in_addr four;
	/* inet_aton() ignores whatever follows a space. */
	if (text[strspn(text, "0123456789abcdefABCDEFxX.")] || !inet_aton(text, &four))
		return inet_pton(AF_INET6, text, address) == 1;
	*address = address_from_ipv4(four);
	return true;
}

char *address_text(const struct in6_addr *address)
{
	char text[INET6_ADDRSTRLEN];
	bool four = IN6_IS_ADDR_V4MAPPED(address);
	inet_ntop(four ? AF_INET : AF_INET6, address->s6_addr + (four ? IPV4_OFFSET : 0), text, sizeof(text));
	return xstrdup(text);
}

bool address_is_local(const struct in6_addr *address)
{
	/* Mapped, compatible (which covers :: and ::1), and NAT64. */
	static const uint8_t embedding[][IPV4_OFFSET] = { { [10] = 0xff, 0xff }, { 0 }, { 0, 0x64, 0xff, 0x9b } };
	const uint8_t *four = address->s6_addr + IPV4_OFFSET;
	for (size_t i = 0; i < ARRAY_LEN(embedding); i++)
		if (memcmp(address, embedding[i], IPV4_OFFSET) == 0)
			return four[0] == 0 || four[0] == IN_LOOPBACKNET || (four[0] == 169 && four[1] == 254);
	return IN6_IS_ADDR_LINKLOCAL(address);
}

static bool is_name(const char *name)
{
	return *name && *name != '.' && *name != '-' && strlen(name) <= NAME_LIMIT &&
	       !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.")];
}

char *host_normalize(const char *text, size_t len)
{
	if (memchr(text, '\0', len) || memmem(text, len, "..", 2))
		return NULL;
	AUTO_FREE char *spelled = xstrndup(text, len - (len && text[len - 1] == '.'));
	AUTO_FREE char *host = text_lower(spelled);

	struct in6_addr address;
	if (address_parse(host, &address))
		return address_text(&address);
	return is_name(host) ? take_ptr(&host) : NULL;
}

char *host_with_port(const char *host, uint16_t port)
{
	AUTO_FREE char *alone = strchr(host, ':') ? xasprintf("[%s]", host) : xstrdup(host);
	return port ? xasprintf("%s:%u", alone, port) : take_ptr(&alone);
}

char *host_of_url(const struct url *url, uint16_t *port)
{
	int number = url->port ? url_port_number(url->port) : 0;
	if (url->login || url->bracketed != (strchr(url->host, ':') != NULL) || (url->port && number < 1))
		return NULL;
	if (url->port)
		*port = (uint16_t)number;
	return host_normalize(url->host, strlen(url->host));
}

char *host_split(const char *text, size_t len, uint16_t *port)
{
	AUTO_FREE char *copy = xstrndup(text, len);
	AUTO(url) url = url_parse(copy, URL_AUTHORITY);
	return host_of_url(&url, port);
}

bool host_is_below(const char *host, const char *domain)
{
	struct in6_addr address;
	AUTO_FREE char *ending = xasprintf(".%s", domain);
	return text_ends_with(host, ending) && !address_parse(host, &address);
}

bool host_is_local(const char *host)
{
	struct in6_addr address;
	if (address_parse(host, &address))
		return address_is_local(&address);
	return streq(host, "localhost") || host_is_below(host, "localhost");
}
