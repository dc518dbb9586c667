/* Who may speak to the HTTP server: where it listens, the token, and the Host and Origin of a request. */
#pragma once

#include <netinet/in.h>
#include <sha2.h>

#include "base/error.h"
#include "base/strv.h"

#define TOKEN_VARIABLE "AGENTWRAP_API_TOKEN"

struct auth {
	char *host;
	struct in6_addr address;
	uint16_t port;
	struct strv names; /* besides addresses, which no other site can make its own */
	bool has_token;
	uint8_t digest[SHA256_DIGEST_LENGTH]; /* of the token */
};

/* Takes the token out of the environment, and out of the memory that the zygote and its workers will have a copy
 * of. */
void auth_take_token(struct auth *auth);

/* Reads [HOST:]PORT. Fails if that is not loopback and there is no token. */
int auth_read_address(struct auth *auth, const char *text, const struct strv *names, struct error *err);

/* Returns a new token, for the caller to show and free. */
char *auth_make_token(struct auth *auth, struct error *err);

/* Each takes a header, or NULL. */
bool auth_accepts_token(const struct auth *auth, const char *authorization);
bool auth_accepts_host(const struct auth *auth, const char *host);
bool auth_accepts_origin(const char *origin, const char *host);

void auth_free(struct auth *auth);
