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

void auth_take_token(struct auth *auth)
{
	char *token = getenv(TOKEN_VARIABLE);
	if (!token)
		return;
	auth->has_token = digest_token(token, auth->digest);
	explicit_bzero(token, strlen(token));
	unsetenv(TOKEN_VARIABLE);
}

char *auth_make_token(struct auth *auth, struct error *err)
{
	uint8_t random[32];
	if (getrandom(random, sizeof(random), 0) != sizeof(random)) {
		error_set_errno(err, "cannot make a token");
		return NULL;
	}
	char *token = SHA256Data(random, sizeof(random), xcalloc(SHA256_DIGEST_STRING_LENGTH, 1));
	auth->has_token = digest_token(token, auth->digest);
	return token;
}

static int look_up(struct auth *auth, struct error *err)
{
	if (address_parse(streq(auth->host, "localhost") ? "127.0.0.1" : auth->host, &auth->address))
		return 0;
	struct addrinfo *found;
	int failure = getaddrinfo(auth->host, NULL,
				  &(struct addrinfo){ .ai_flags = AI_V4MAPPED, .ai_family = AF_INET6 }, &found);
	if (failure)
		return fail(err, "cannot look up %s: %s; give --serve an address", auth->host,
			    gai_strerror(failure));
	auth->address = ((const struct sockaddr_in6 *)found->ai_addr)->sin6_addr;
	freeaddrinfo(found);
	return 0;
}

static bool is_loopback(const struct in6_addr *address)
{
	return IN6_IS_ADDR_LOOPBACK(address) ||
	       (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[12] == IN_LOOPBACKNET);
}

static void add_name(struct auth *auth, const char *text)
{
	char *name = host_normalize(text, strlen(text));
	if (name)
		strv_take(&auth->names, name);
}

int auth_read_address(struct auth *auth, const char *text, const struct strv *names, struct error *err)
{
	AUTO(url) url = url_parse(text, URL_AUTHORITY);
	AUTO_FREE char *digits = take_ptr(&url.port); /* which may be 0, for any free port */
	int port = url_port_number(digits ? digits : text);
	auth->host = digits ? host_of_url(&url, &auth->port) : xstrdup("127.0.0.1");
	if (!auth->host || port < 0)
		return fail_usage(
			err, "--serve: '%s' is not [HOST:]PORT; write one like 8765, 0.0.0.0:8765 or [::1]:8765",
			text);
	auth->port = (uint16_t)port;
	if (look_up(auth, err) < 0)
		return -1;
	if (!auth->has_token && !is_loopback(&auth->address))
		return fail(
			err,
			"%s can be reached from other machines, so it needs a token of your choice; set " TOKEN_VARIABLE,
			auth->host);

	char own[HOST_NAME_MAX + 1] = "";
	if (!is_loopback(&auth->address) && gethostname(own, HOST_NAME_MAX) == 0)
		add_name(auth, own);
	add_name(auth, auth->host);
	add_name(auth, "localhost");
	vec_each(name, names)
		add_name(auth, *name);
	return 0;
}

/* Digests have one length, and no byte of them is passed over, so the time tells nothing. */
bool auth_accepts_token(const struct auth *auth, const char *authorization)
{
	static const char scheme[] = "Bearer ";
	uint8_t digest[SHA256_DIGEST_LENGTH];
	if (!auth->has_token || !authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
		return false;
	digest_token(authorization + strlen(scheme), digest);
	volatile uint8_t difference = 0;
	for (size_t i = 0; i < sizeof(digest); i++)
		difference |= digest[i] ^ auth->digest[i];
	return !difference;
}

bool auth_accepts_host(const struct auth *auth, const char *host)
{
	uint16_t port;
	struct in6_addr address;
	AUTO_FREE char *name = host ? host_split(host, strlen(host), &port) : NULL;
	return name && (address_parse(name, &address) || strv_has(&auth->names, name));
}

bool auth_accepts_origin(const char *origin, const char *host)
{
	if (!origin)
		return true;
	const char *authority = text_after(origin, "http://");
	authority = authority ? authority : text_after(origin, "https://");
	return authority && host && strcasecmp(authority, host) == 0;
}

void auth_free(struct auth *auth)
{
	free(auth->host);
	strv_free(&auth->names);
}
