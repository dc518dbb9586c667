/* The server's side of SOCKS5 (RFC 1928), without authentication and only for CONNECT. Pure. */
#pragma once

#include "grants/proxy/helper/http.h"

enum { SOCKS_VERSION = 5, SOCKS_NO_LOGIN = 0, SOCKS_NO_METHOD = 0xff, SOCKS_REPLY_SIZE = 10 };

enum socks_reply {
	SOCKS_SUCCEEDED = 0,
	SOCKS_FAILED = 1,
	SOCKS_NOT_ALLOWED = 2,
	SOCKS_UNREACHABLE = 4,
	SOCKS_BAD_COMMAND = 7,
	SOCKS_BAD_ADDRESS = 8,
};

/* How long a message is, as far as its first len bytes tell. It is whole when that is len. */
size_t socks_greeting_length(const char *data, size_t len);
size_t socks_request_length(const char *data, size_t len);

/* Each takes a whole message. The first returns the method to answer with. */
int socks_parse_greeting(const char *data, size_t len);
enum socks_reply socks_parse_request(const char *data, size_t len, struct request *request);
