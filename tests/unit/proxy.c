#include "grants/proxy/allowlist.h"
#include "grants/proxy/helper/socks.h"
#include "grants/proxy/upstream.h"
#include "unit.h"

static const struct {
	const char *typed;
	const char *normal;
	bool local;
} hosts[] = {
	{ "Example.ORG.", "example.org" },
	{ "192.0.2.1", "192.0.2.1" },
	{ "10.0.0.1", "10.0.0.1" },
	{ "2001:DB8:0::1", "2001:db8::1" },
	{ "127.1", "127.0.0.1", true },
	{ "2130706433", "127.0.0.1", true },
	{ "0x7f.0.0.01", "127.0.0.1", true },
	{ "0", "0.0.0.0", true },
	{ "169.254.7.7", "169.254.7.7", true },
	{ "::ffff:7f00:1", "127.0.0.1", true },
	{ "64:ff9b::7f00:1", "64:ff9b::7f00:1", true },
	{ "::", "::", true },
	{ "::1", "::1", true },
	{ "fe80::1", "fe80::1", true },
	{ "fe80::1%lo", NULL },
	{ "127.0.0.1 x", NULL },
	{ "a..org", NULL },
	{ "-a", NULL },
	{ "a\033[m", NULL },
	{ "", NULL },
};

TEST_EACH(a_host_has_one_spelling, hosts)
{
	AUTO_FREE char *host = host_normalize(hosts[row].typed, strlen(hosts[row].typed));
	ck_assert_pstr_eq(host, hosts[row].normal);
	struct in6_addr address;
	ck_assert_int_eq(host && address_parse(host, &address) && address_is_local(&address), hosts[row].local);
}

static const struct {
	const char *host;
	uint16_t port;
	bool allowed;
} questions[] = {
	{ "a.org", 80, true },   { "a.org", 443, true },      { "a.org", 22, false },    { "x.a.org", 80, false },
	{ "xa.org", 80, false }, { "a.org.evil", 80, false }, { "x.b.org", 81, true },   { "y.x.b.org", 81, true },
	{ "b.org", 81, false },  { "xb.org", 81, false },     { "x.b.org", 443, false }, { "192.0.2.1", 80, false },
};

TEST_EACH(a_rule_covers_its_hosts_and_ports_only, questions)
{
	struct domain_rule items[] = { { (char[]){ "a.org" } },
				       { (char[]){ "*.b.org" }, 81 },
				       { (char[]){ "*.2.1" } } };
	struct domain_rules rules = { items, ARRAY_LEN(items) };
	ck_assert_int_eq(allowlist_allows(&rules, questions[row].host, questions[row].port),
			 questions[row].allowed);
}

TEST(a_request_is_rewritten_for_its_server)
{
	static const char head[] = "POST HTTP://A.org:8080?q HTTP/1.1\nhost: b.org\nProxy-Authorization: x\n"
				   "Upgrade: h2c\ncontent-length:  007 \nAccept: */*\n\n";
	AUTO(request) request = { 0 };
	ck_assert_pstr_eq(http_parse_request(head, strlen(head), &request), NULL);
	ck_assert_str_eq(request.host, "a.org");
	ck_assert_uint_eq(request.port, 8080);
	ck_assert_str_eq(request.path, "/?q");
	ck_assert_str_eq(request.fields.data,
			 "Host: a.org:8080\r\nContent-Length: 7\r\nAccept: */*\r\nConnection: close\r\n\r\n");
}

static const struct {
	const char *head;
	const char *fault;
} bad_requests[] = {
	{ "GET / HTTP/1.1", "this is a proxy" },
	{ "GET https://a.org/ HTTP/1.1", "this is a proxy" },
	{ "GET http://a.org/ HTTP/2", "not HTTP/1" },
	{ "GET http://a.org@b.org/ HTTP/1.1", "no valid host" },
	{ "GET http://a.org#@b.org/ HTTP/1.1", "no valid host" },
	{ "GET http://a.org:65616/ HTTP/1.1", "no valid host" },
	{ "GET http://a.org/\rHost:b.org HTTP/1.1", "not passed on" },
	{ "TRACE http://a.org/ HTTP/1.1", "not passed on" },
	{ "CONNECT a.org HTTP/1.1", "HOST:PORT" },
	{ "CONNECT [a.org]:443 HTTP/1.1", "HOST:PORT" },
	{ "GET http://a.org/ HTTP/1.1\r\nHost : b.org", "malformed" },
	{ "GET http://a.org/ HTTP/1.1\r\nA: b\r\n Host: b.org", "malformed" },
	{ "GET http://a.org/ HTTP/1.1\r\nA: b\rHost: b.org", "malformed" },
	{ "PUT http://a.org/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked", "twice" },
	{ "PUT http://a.org/ HTTP/1.1\r\nContent-Length: 0\r\nContent-Length: 9", "twice" },
	{ "PUT http://a.org/ HTTP/1.1\r\nContent-Length: -1", "not a number" },
	{ "PUT http://a.org/ HTTP/1.1\r\nTransfer-Encoding: gzip, chunked", "not passed on" },
	{ "PUT http://a.org/ HTTP/1.0\r\nTransfer-Encoding: chunked", "not passed on" },
};

TEST_EACH(a_request_that_two_readers_could_take_differently_is_refused, bad_requests)
{
	AUTO_FREE char *head = xasprintf("%s\r\n\r\n", bad_requests[row].head);
	AUTO(request) request = { 0 };
	const char *fault = http_parse_request(head, strlen(head), &request);
	ck_assert_ptr_nonnull(fault);
	assert_has(fault, bad_requests[row].fault);
}

static const struct {
	const char *body;
	const char *rest;
	enum body_state state;
} chunks[] = {
	{ "2\r\nab\r\nA\r\n0123456789\r\n0\r\n\r\n", "GET", BODY_OVER },
	{ "5\r\nab", "", BODY_CHUNK_DATA },
	{ "2", ";x\r\n", BODY_MALFORMED },
	{ "2", "\nab", BODY_MALFORMED },
	{ "2\r\nab", "c\r\n", BODY_MALFORMED },
	{ "0\r\n", "A: b\r\n\r\n", BODY_MALFORMED },
	{ "", "\r\n", BODY_MALFORMED },
	{ "100000000000000", "00\r\n", BODY_MALFORMED },
};

TEST_EACH(a_chunked_body_ends_where_every_server_agrees, chunks)
{
	AUTO_FREE char *stream = xasprintf("%s%s", chunks[row].body, chunks[row].rest);
	struct body body = { BODY_CHUNKS };
	ck_assert_uint_eq(body_scan(&body, stream, strlen(stream)), strlen(chunks[row].body));
	ck_assert_int_eq(body.state, chunks[row].state);
}

#define BYTES(text) text, sizeof(text) - 1

static const struct {
	const char *message;
	size_t len;
	enum socks_reply reply;
	const char *host;
} socks_requests[] = {
	{ BYTES("\5\1\0\1\300\0\2\1\1\273"), SOCKS_SUCCEEDED, "192.0.2.1" },
	{ BYTES("\5\1\0\3\5A.org\1\273"), SOCKS_SUCCEEDED, "a.org" },
	{ BYTES("\5\1\0\4\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1\1\273"), SOCKS_SUCCEEDED, "::1" },
	{ BYTES("\5\1\0\3\7a.org\0b\1\273"), SOCKS_BAD_ADDRESS },
	{ BYTES("\5\1\0\11\0"), SOCKS_BAD_ADDRESS },
	{ BYTES("\5\2\0\1\300\0\2\1\1\273"), SOCKS_BAD_COMMAND },
	{ BYTES("\5\3\0\1\300\0\2\1\1\273"), SOCKS_BAD_COMMAND },
};

TEST_EACH(socks_serves_connect_alone, socks_requests)
{
	const char *message = socks_requests[row].message;
	size_t len = socks_requests[row].len;
	AUTO(request) request = { 0 };
	ck_assert_uint_eq(socks_request_length(message, len), len);
	ck_assert_int_eq(socks_parse_request(message, len, &request), socks_requests[row].reply);
	ck_assert_pstr_eq(request.host, socks_requests[row].host);
	ck_assert(!request.host || request.port == 443);
}

static const struct {
	const char *exceptions;
	const char *host;
	bool direct;
} routes[] = {
	{ "", "a.org", false },
	{ "*", "a.org", true },
	{ "b.org, A.org", "a.org", true },
	{ ".a.org", "x.a.org", true },
	{ "*.a.org", "x.a.org", true },
	{ "a.org", "xa.org", false },
	{ "a.org:443", "a.org", true },
	{ "a.org:80", "a.org", false },
	{ "10.0.0.0/8", "10.9.9.9", true },
	{ "10.0.0.0/9", "10.128.0.1", false },
	{ "2001:db8::/32", "2001:db8::1", true },
	{ "", "localhost", true },
	{ "", "127.0.0.1", true },
};

TEST_EACH(no_proxy_is_read_as_clients_read_it, routes)
{
	AUTO_FREE char *exceptions = xasprintf("NO_PROXY=%s", routes[row].exceptions);
	AUTO(upstreams) upstreams = { 0 };
	AUTO(error) err = { 0 };
	ck_assert_int_eq(upstreams_read(&upstreams, (char *const *)ARGV("ALL_PROXY=proxy:8", exceptions), &err), 0);
	ck_assert_int_eq(!upstreams_choose(&upstreams, routes[row].host, 443, false), routes[row].direct);
}

TEST(a_proxys_login_is_decoded_and_may_hold_an_at_sign)
{
	AUTO(upstreams) upstreams = { 0 };
	AUTO(error) err = { 0 };
	const char *const *environment = ARGV("https_proxy=http://me:a%20b@c%@Proxy.org:3128/", "http_proxy=");
	ck_assert_int_eq(upstreams_read(&upstreams, (char *const *)environment, &err), 0);
	ck_assert_pstr_eq(upstreams.plain.host, NULL);
	ck_assert_str_eq(upstreams.tunnel.host, "proxy.org");
	ck_assert_uint_eq(upstreams.tunnel.port, 3128);
	assert_made(upstream_authorization(&upstreams.tunnel), "Proxy-Authorization: Basic bWU6YSBiQGMl\r\n");
}
