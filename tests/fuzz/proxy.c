/* Feeds one stream to each parser of the proxy, and holds what comes out to what the connector and the servers rely
 * on.
 */
#include <assert.h>

#include "base/strv.h"
#include "base/text.h"
#include "grants/proxy/allowlist.h"
#include "grants/proxy/helper/socks.h"
#include "grants/proxy/upstream.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

/* The host that is checked must be the one that is looked up, however often it is spelled out on the way. */
static void check_host(const struct request *request)
{
	uint16_t port = 0;
	AUTO_FREE char *authority = host_with_port(request->host, request->port);
	AUTO_FREE char *host = host_split(authority, strlen(authority), &port);
	assert(host && streq(host, request->host) && port && port == request->port);
	assert(!host[strspn(host, "abcdefghijklmnopqrstuvwxyz0123456789-_.:")]);

	struct domain_rule rule = { (char[]){ "*.example.org" } };
	bool covered = text_ends_with(host, ".example.org") && (port == 80 || port == 443);
	assert(allowlist_allows(&(struct domain_rules){ &rule, 1 }, host, port) == covered);
}

/* What goes to the server is one head, which reads the same a second time. */
static void check_rewriting(const struct request *request)
{
	AUTO_FREE char *authority = host_with_port(request->host, request->port);
	AUTO_FREE char *head = xasprintf("%s http://%s%s HTTP/1.%d\r\n%s", request->method, authority,
					 request->path, !request->is_http_1_0, request->fields.data);
	assert(http_head_length(head, strlen(head), 0) == strlen(head));
	if (strlen(head) > HTTP_HEAD_LIMIT)
		return;
	AUTO(request) again = { 0 };
	const char *fault = http_parse_request(head, strlen(head), &again);
	assert(!fault && streq(again.fields.data, request->fields.data) && streq(again.path, request->path));
	assert(again.body.state == request->body.state && again.body.left == request->body.left);
}

/* Where a body ends does not depend on how it arrives. */
static void check_body(struct body whole, const char *data, size_t len)
{
	struct body bytewise = whole;
	size_t taken = 0;
	while (taken < len && body_scan(&bytewise, data + taken, 1))
		taken++;
	size_t at_once = body_scan(&whole, data, len);
	assert(at_once == taken && whole.state == bytewise.state);
}

static void try_request(const char *data, size_t head, size_t len)
{
	AUTO(request) request = { 0 };
	if (http_parse_request(data, head, &request))
		return;
	check_host(&request);
	if (!request.method)
		return;
	check_rewriting(&request);
	check_body(request.body, data + head, len - head);
}

static void try_response(const char *data, size_t head)
{
	if (http_status_of(data, head) < 0)
		return;
	AUTO(buf) closed = { 0 };
	http_close_response(data, head, head % 2, &closed);
	assert(http_head_length(closed.data, closed.len, 0) <= closed.len);
	assert(text_ends_with(closed.data, "Connection: close\r\n\r\n"));
}

/* As sockio_read() does it. Returns the message's length, or 0 if the stream ends first. */
static size_t take(const char *data, size_t len, size_t (*length)(const char *data, size_t len))
{
	size_t have = 0;
	for (size_t wanted; (wanted = length(data, have)) != have; have = wanted) {
		assert(wanted > have);
		if (wanted > len)
			return 0;
	}
	return have;
}

static void try_socks(const char *data, size_t len)
{
	size_t greeting = take(data, len, socks_greeting_length);
	if (!greeting || socks_parse_greeting(data, greeting) != SOCKS_NO_LOGIN)
		return;
	size_t size = take(data + greeting, len - greeting, socks_request_length);
	AUTO(request) request = { 0 };
	if (size && socks_parse_request(data + greeting, size, &request) == SOCKS_SUCCEEDED)
		check_host(&request);
}

/* As the host's environment, a variable to a line. No login adds a line to a request, and no local host goes to a
 * proxy. */
static void try_upstreams(const char *data, size_t len)
{
	AUTO_FREE char *text = xstrndup(data, len);
	AUTO(strv) environment = { 0 };
	AUTO(upstreams) upstreams = { 0 };
	AUTO(error) err = { 0 };
	strv_split(&environment, text, strlen(text), '\n');
	if (!environment.len || upstreams_read(&upstreams, environment.items, &err) < 0)
		return;
	assert(!upstreams_choose(&upstreams, "localhost", 80, true));
	const struct upstream *chosen = upstreams_choose(&upstreams, "192.0.2.1", 443, false);
	if (!chosen)
		return;
	AUTO_FREE char *line = upstream_authorization(chosen);
	assert(chosen->port && streq(line + strcspn(line, "\r\n"), *line ? "\r\n" : ""));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	const char *text = (const char *)data;
	size_t head = http_head_length(text, len, 0);
	if (head) {
		try_request(text, head, len);
		try_response(text, head);
	}
	try_socks(text, len);
	try_upstreams(text, len);
	return 0;
}
