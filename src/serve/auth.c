#include "serve/auth.h"

#include <limits.h>
#include <netdb.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/text.h"
#include "grants/net/address.h"

#define BLANKS " \t\r\n"

/* A token that came from a file often ends in a newline. */
static bool digest_token(const char *text, uint8_t *digest)
{
	const char *start = text + strspn(text, BLANKS);
	size_t len = strlen(start);
	while (len && strchr(BLANKS, start[len - 1]))
		len--;
	SHA2_CTX context;
	SHA256Init(&context);
	SHA256Update(&context, (const uint8_t *)start, len);
	SHA256Final(digest, &context);
	return len;
}

void auth_take_token(struct auth *guard)
{
	char *token = getenv(TOKEN_VARIABLE);
	if (!token)
		return;
	guard->has_token = digest_token(token, guard->digest);
	explicit_bzero(token, strlen(token));
	unsetenv(TOKEN_VARIABLE);
}

char *auth_make_token(struct auth *guard, struct error *err)
{
	uint8_t random[32];
	if (getrandom(random, sizeof(random), 0) != sizeof(random)) {
		error_set_errno(err, "cannot make a token");
		return NULL;
	}
	char *token = SHA256Data(random, sizeof(random), xcalloc(SHA256_DIGEST_STRING_LENGTH, 1));
	guard->has_token = digest_token(token, guard->digest);
	return token;
}

static int look_up(struct auth *guard, struct error *err)
{
	if (address_parse(streq(guard->host, "localhost") ? "127.0.0.1" : guard->host, &guard->address))
		return 0;
	struct addrinfo *found;
	int failure = getaddrinfo(guard->host, NULL,
				  &(struct addrinfo){ .ai_flags = AI_V4MAPPED, .ai_family = AF_INET6 }, &found);
	if (failure)
		return fail(err, "cannot look up %s: %s; give --serve an address", guard->host,
			    gai_strerror(failure));
	guard->address = ((const struct sockaddr_in6 *)found->ai_addr)->sin6_addr;
	freeaddrinfo(found);
	return 0;
}

static bool is_loopback(const struct in6_addr *address)
{
	return IN6_IS_ADDR_LOOPBACK(address) ||
	       (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[12] == IN_LOOPBACKNET);
}

static void add_name(struct auth *guard, const char *text)
{
	char *name = host_normalize(text, strlen(text));
	if (name)
		strv_take(&guard->names, name);
}

int auth_read_address(struct auth *guard, const char *text, const struct strv *names, struct error *err)
{
	const char *colon = strrchr(text, ':');
	const char *digits = colon ? colon + 1 : text;
	unsigned long port = strtoul(digits, NULL, 10);
	uint16_t second = 0;
	guard->host = colon ? host_split(text, (size_t)(colon - text), &second) : xstrdup("127.0.0.1");
	if (!guard->host || second || !*digits || digits[strspn(digits, "0123456789")] || port > UINT16_MAX)
		return fail_usage(
			err, "--serve: '%s' is not [HOST:]PORT; write one like 8765, 0.0.0.0:8765 or [::1]:8765",
			text);
	guard->port = (uint16_t)port;
	if (look_up(guard, err) < 0)
		return -1;
	if (!guard->has_token && !is_loopback(&guard->address))
		return fail(
			err,
			"%s can be reached from other machines, so it needs a token of your choice; set " TOKEN_VARIABLE,
			guard->host);

	char own[HOST_NAME_MAX + 1] = "";
	if (!is_loopback(&guard->address) && gethostname(own, HOST_NAME_MAX) == 0)
		add_name(guard, own);
	add_name(guard, guard->host);
	add_name(guard, "localhost");
	vec_each(name, names)
		add_name(guard, *name);
	return 0;
}

/* Digests have one length, and no byte of them is passed over, so the time tells nothing. */
bool auth_admits_token(const struct auth *guard, const char *authorization)
{
	static const char scheme[] = "Bearer ";
	uint8_t digest[SHA256_DIGEST_LENGTH];
	if (!guard->has_token || !authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
		return false;
	digest_token(authorization + strlen(scheme), digest);
	volatile uint8_t difference = 0;
	for (size_t i = 0; i < sizeof(digest); i++)
		difference |= digest[i] ^ guard->digest[i];
	return !difference;
}

bool auth_admits_host(const struct auth *guard, const char *host)
{
	uint16_t port;
	struct in6_addr address;
	AUTO_FREE char *name = host ? host_split(host, strlen(host), &port) : NULL;
	return name && (address_parse(name, &address) || strv_has(&guard->names, name));
}

bool auth_admits_origin(const char *origin, const char *host)
{
	if (!origin)
		return true;
	const char *authority = text_after(origin, "http://");
	authority = authority ? authority : text_after(origin, "https://");
	return authority && host && strcasecmp(authority, host) == 0;
}

void auth_free(struct auth *guard)
{
	free(guard->host);
	strv_free(&guard->names);
}
