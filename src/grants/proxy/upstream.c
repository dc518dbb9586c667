#include "grants/proxy/upstream.h"

#include <ctype.h>

#include "base/encoding.h"
#include "base/strv.h"
#include "base/text.h"

/* As curl has it. */
enum { DEFAULT_PORT = 1080 };

/* The value of the first of names that is not empty. */
static const char *first_set(char *const *environment, const char *const *names, const char **found)
{
	for (; *names; names++)
		for (char *const *text = environment; text && *text; text++) {
			const char *rest = text_after(*text, *names);
			if (rest && *rest == '=' && rest[1]) {
				*found = *names;
				return rest + 1;
			}
		}
	return NULL;
}

static int read_one(struct upstream *upstream, char *const *environment, const char *lower, const char *upper,
		    struct error *err)
{
	const char *text =
		first_set(environment, ARGV(lower, upper, "all_proxy", "ALL_PROXY"), &upstream->variable);
	if (!text)
		return 0;
	AUTO(url) url = url_parse(text, URL_PROXY);
	if (url.scheme && strcasecmp(url.scheme, "http") != 0)
		return fail(
			err,
			"cannot go through the proxy in %s: only an http:// one will do; name one in %s, or unset it",
			upstream->variable, lower);

	upstream->port = DEFAULT_PORT;
	upstream->login = take_ptr(&url.login);
	if (upstream->login && !*upstream->login)
		replace_text(&upstream->login, NULL);
	upstream->host = host_of_url(&url, &upstream->port);
	if (!upstream->host)
		return fail(err, "%s does not name a proxy; write http://[USER:PASSWORD@]HOST:PORT, or unset it",
			    upstream->variable);
	return 0;
}

int upstreams_read(struct upstreams *upstreams, char *const *environment, struct error *err)
{
	const char *name;
	const char *no_proxy = first_set(environment, ARGV("no_proxy", "NO_PROXY"), &name);
	upstreams->no_proxy = xstrdup(no_proxy ? no_proxy : "");
	if (read_one(&upstreams->plain, environment, "http_proxy", "HTTP_PROXY", err) < 0)
		return -1;
	return read_one(&upstreams->tunnel, environment, "https_proxy", "HTTPS_PROXY", err);
}

void upstreams_free(struct upstreams *upstreams)
{
	free(upstreams->plain.host);
	free(upstreams->plain.login);
	free(upstreams->tunnel.host);
	free(upstreams->tunnel.login);
	free(upstreams->no_proxy);
}

static bool in_range(const char *host, const char *first, const char *length)
{
	enum { BITS = 128, MAPPED_BITS = 96 };
	struct in6_addr address;
	struct in6_addr base;
	if (!address_parse(host, &address) || !address_parse(first, &base) || !isdigit((unsigned char)*length))
		return false;
	unsigned long bits = strtoul(length, NULL, 10) + (strchr(first, ':') ? 0 : MAPPED_BITS);
	for (unsigned long i = 0; i < bits && i < BITS; i++)
		if ((address.s6_addr[i / 8] ^ base.s6_addr[i / 8]) & (0x80 >> i % 8))
			return false;
	return true;
}

/* No standard says what an item means; this is the most that the common clients take it for. */
static bool matches_no_proxy(char *item, const char *host, uint16_t port)
{
	const char *name = strsep(&item, "/");
	if (item)
		return in_range(host, name, item);
	if (streq(name, "*"))
		return true;

	uint16_t its_port = port;
	name += strspn(name, "*.");
	AUTO_FREE char *domain = host_normalize(name, strlen(name));
	if (!domain)
		domain = host_split(name, strlen(name), &its_port);
	return domain && its_port == port && (streq(host, domain) || host_is_below(host, domain));
}

const struct upstream *upstreams_choose(const struct upstreams *upstreams, const char *host, uint16_t port,
					bool plain)
{
	const struct upstream *upstream = plain ? &upstreams->plain : &upstreams->tunnel;
	/* To a proxy, a local host would be its own machine. */
	if (!upstream->host || host_is_local(host))
		return NULL;
	AUTO_FREE char *items = xstrdup(upstreams->no_proxy);
	for (char *rest = items; rest;)
		if (matches_no_proxy(strsep(&rest, ", \t"), host, port))
			return NULL;
	return upstream;
}

char *upstream_authorization(const struct upstream *upstream)
{
	if (!upstream->login)
		return xstrdup("");
	AUTO(buf) login = { 0 };
	for (const char *at = upstream->login; *at; at++) {
		int decoded = percent_decode(at);
		buf_add(&login, decoded < 0 ? at : &(char){ (char)decoded }, 1);
		at += decoded < 0 ? 0 : 2;
	}
	if (!strchr(upstream->login, ':'))
		buf_puts(&login, ":");
	AUTO_FREE char *encoded = base64_encode(login.data, login.len);
	return xasprintf("Proxy-Authorization: Basic %s\r\n", encoded);
}
