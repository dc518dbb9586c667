/* The heads of HTTP/1 messages, as a proxy reads and rewrites them. Pure, and all input is hostile. */
#pragma once

#include "base/buf.h"
#include "grants/proxy/helper/http_body.h"

enum { HTTP_HEAD_LIMIT = 64 << 10 };

enum http_status {
	HTTP_OK = 200,
	HTTP_BAD_REQUEST = 400,
	HTTP_FORBIDDEN = 403,
	HTTP_PROXY_LOGIN = 407,
	HTTP_TIMEOUT = 408,
	HTTP_TOO_LARGE = 431,
	HTTP_BAD_GATEWAY = 502,
};

struct request {
	char *host; /* as host_normalize() spells it */
	uint16_t port;
	bool names_client; /* a tunnel has a Proxy-Authorization, which profiles/proxy.cjs gives to npx */

	/* For plain HTTP; a tunnel has no method. */
	char *method;
	char *path;
	bool is_http_1_0;
	struct buf fields; /* all that the server gets after the request line, up to the body */
	struct body body;
};

/* The length of the head that data starts with, or 0 if it does not end there. No end lies within seen bytes. */
size_t http_head_length(const char *data, size_t len, size_t seen);

/*
 * Returns NULL, or what is wrong. The fields come out with the URL's own Host, none meant for a proxy, a single
 * framing of the body, and "Connection: close". The request needs freeing either way.
 */
const char *http_parse_request(const char *head, size_t len, struct request *request);
void request_free(struct request *request);

/* Whether they can stand in a request line that goes on to a server or to another proxy. */
bool http_can_forward(const char *method, const char *path);

/* The status in a response's head, or -1. */
int http_status_of(const char *head, size_t len);

/* Copies a response's head, telling the client not to use the connection again. */
void http_close_response(const char *head, size_t len, bool with_body, struct buf *out);
