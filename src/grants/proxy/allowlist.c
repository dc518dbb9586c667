#include "grants/proxy/allowlist.h"

#include "base/text.h"

static bool is_web_port(uint16_t port)
{
	return port == 80 || port == 443;
}

static bool covers(const char *pattern, const char *host)
{
	const char *domain = text_after(pattern, "*.");
	if (domain)
		return host_is_below(host, domain);
	AUTO_FREE char *normal = host_normalize(pattern, strlen(pattern));
	return normal && streq(normal, host);
}

bool allowlist_allows(const struct domain_rules *rules, const char *host, uint16_t port)
{
	vec_each(rule, rules)
		if ((rule->port ? rule->port == port : is_web_port(port)) && covers(rule->host, host))
			return true;
	return false;
}

void allowlist_filter(const struct domain_rules *rules, struct addresses *addresses, uint16_t port)
{
	size_t kept = 0;
	vec_each(address, addresses) {
		AUTO_FREE char *text = address_text(address);
		if (!address_is_local(address) || allowlist_allows(rules, text, port))
			addresses->items[kept++] = *address;
	}
	addresses->len = kept;
}

char *allowlist_suggest(const char *host, uint16_t port)
{
	return host_with_port(host, is_web_port(port) ? 0 : port);
}
