/*
 * agentwrap-proxy is the half of the proxy that talks to the sandbox: CONNECT, plain HTTP and SOCKS5. It can open
 * no file and make no connection, and gets each server from the connector. A plain HTTP connection carries one
 * request.
 *
 * It has no settings. Its standard input is the channel to the connector.
 */
#include <ctype.h>
#include <errno.h>
#include <poll.h>

#include "base/sys/fd.h"
#include "grants/helper/confine.h"
#include "grants/helper/main.h"
#include "grants/helper/relay.h"
#include "grants/proxy/helper/ipc.h"
#include "grants/proxy/helper/sockio.h"
#include "grants/proxy/helper/socks.h"

enum { CHANNEL = STDIN_FILENO, SCRATCH_SIZE = 64 << 10, REQUEST_SECONDS = 30, IDLE_SECONDS = 2 * 60 * 60 };

static int send_bytes(int fd, const void *data, size_t len)
{
	return sockio_send(fd, data, len, sockio_deadline(REQUEST_SECONDS));
}

/* Of a tunnel that failed, clients show the status line at most. */
static void refuse(int client, const struct connector_reply *reply)
{
	AUTO_FREE char *body = xasprintf("agentwrap: %s\n", reply->reason);
	AUTO_FREE char *response = xasprintf("HTTP/1.1 %u agentwrap: %s\r\nContent-Type: text/plain\r\n"
					     "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
					     reply->status, reply->reason, strlen(body), body);
	send_bytes(client, response, strlen(response));
	sockio_linger(client);
}

/* Passes the request's body on while it waits, since a server may answer before, during or after that. */
static int await_head(struct connection *connection, int server, struct buf *head)
{
	char scratch[SCRATCH_SIZE];
	struct pump_buffers buffers = { scratch, sizeof(scratch) };
	int whole;
	while ((whole = sockio_collect_head(server, head)) == 0) {
		enum pump_state state = pump_step(&connection->up, connection->client, server, &buffers);
		if (state == PUMP_MOVED)
			continue;
		errno = EBADMSG;
		if (state == PUMP_BROKEN)
			return -1;
		struct pollfd ends[] = { { state == PUMP_WANTS_READ ? connection->client : -1, POLLIN },
					 { server, state == PUMP_WANTS_WRITE ? POLLIN | POLLOUT : POLLIN } };
		errno = ETIMEDOUT;
		if (TEMP_FAILURE_RETRY(poll(ends, ARRAY_LEN(ends), IDLE_SECONDS * 1000)) <= 0)
			return -1;
	}
	return whole;
}

/* Leaves the rest of both bodies to the relay, or else closes the server. Returns NULL, or what has failed. */
static const char *exchange_heads(struct connection *connection, struct connector_reply *reply,
				  const struct request *request)
{
	int server = reply->server;
	connection->up.body = request->body;
	if (send_bytes(server, request->fields.data, request->fields.len) < 0)
		return strerror(errno);
	for (int status = 0; status < HTTP_OK;) {
		AUTO(buf) head = { 0 };
		if (await_head(connection, server, &head) < 0)
			return strerror(errno);
		if ((status = http_status_of(head.data, head.len)) < 0)
			return "it does not speak HTTP";
		if (status == HTTP_PROXY_LOGIN)
			return "the host's proxy wants another user and password";

		/* A proxy's error page may quote the request, credentials included. */
		bool withheld = reply->with_login && status >= HTTP_BAD_REQUEST;
		if (withheld)
			close_fd(&reply->server);
		AUTO(buf) last = { 0 };
		if (status >= HTTP_OK)
			http_close_response(head.data, head.len, !withheld, &last);
		const struct buf *passed = status >= HTTP_OK ? &last : &head;
		if (send_bytes(connection->client, passed->data, passed->len) < 0)
			return strerror(errno);
	}
	return NULL;
}

static bool read_request(int client, int64_t deadline, struct request *request, struct connector_reply *reply)
{
	AUTO(buf) head = { 0 };
	const char *problem;
	if (!isalpha(sockio_peek(client, deadline)))
		connector_reply_refuse(reply, HTTP_BAD_REQUEST, "this proxy speaks HTTP and SOCKS5");
	else if (sockio_read_head(client, &head, deadline) < 0 && errno == EMSGSIZE)
		connector_reply_refuse(reply, HTTP_TOO_LARGE, "the request's head is longer than %d bytes",
				       HTTP_HEAD_LIMIT);
	else if (!http_head_length(head.data, head.len, 0))
		connector_reply_refuse(reply, HTTP_TIMEOUT, "no whole request came within %d seconds",
				       REQUEST_SECONDS);
	else if ((problem = http_parse_request(head.data, head.len, request)))
		connector_reply_refuse(reply, HTTP_BAD_REQUEST, "%s", problem);
	return !reply->reason;
}

static void hand_to_relay(struct connection *connection, struct connector_reply *reply)
{
	connection->server = take_fd(&reply->server);
	connection->lease = take_fd(&reply->lease);
}

static void serve_http(struct connection *connection, int64_t deadline)
{
	static const char established[] = "HTTP/1.1 200 Connection established\r\n\r\n";
	AUTO(request) request = { 0 };
	AUTO(connector_reply) reply = CONNECTOR_REPLY_INIT;
	if (read_request(connection->client, deadline, &request, &reply))
		connector_request(CHANNEL, &request, &reply);

	const char *problem = !reply.reason && request.method ? exchange_heads(connection, &reply, &request) : NULL;
	if (problem)
		connector_reply_refuse(&reply, HTTP_BAD_GATEWAY, "the request to %s failed: %s", request.host,
				       problem);
	if (reply.reason)
		refuse(connection->client, &reply);
	else if (reply.server < 0)
		sockio_linger(connection->client);
	else if (request.method || send_bytes(connection->client, established, strlen(established)) == 0)
		hand_to_relay(connection, &reply);
}

static bool socks_handshake(int client, int64_t deadline)
{
	AUTO(buf) greeting = { 0 };
	if (sockio_read(client, &greeting, socks_greeting_length, deadline) < 0)
		return false;
	uint8_t choice[] = { SOCKS_VERSION, (uint8_t)socks_parse_greeting(greeting.data, greeting.len) };
	return send_bytes(client, choice, sizeof(choice)) == 0 && choice[1] == SOCKS_NO_LOGIN;
}

static void serve_socks(struct connection *connection, int64_t deadline)
{
	AUTO(buf) message = { 0 };
	if (!socks_handshake(connection->client, deadline) ||
	    sockio_read(connection->client, &message, socks_request_length, deadline) < 0)
		return;

	AUTO(request) request = { 0 };
	AUTO(connector_reply) reply = CONNECTOR_REPLY_INIT;
	enum socks_reply code = socks_parse_request(message.data, message.len, &request);
	if (code == SOCKS_SUCCEEDED)
		connector_request(CHANNEL, &request, &reply);
	if (reply.reason)
		code = reply.status == HTTP_FORBIDDEN ? SOCKS_NOT_ALLOWED : SOCKS_UNREACHABLE;

	/* The address that it was sent from is the host's business, and reads 0.0.0.0:0. */
	uint8_t response[SOCKS_REPLY_SIZE] = { SOCKS_VERSION, (uint8_t)code, 0, 1 };
	if (send_bytes(connection->client, response, sizeof(response)) == 0 && code == SOCKS_SUCCEEDED)
		hand_to_relay(connection, &reply);
	else
		sockio_linger(connection->client);
}

static void serve_client(void *unused, struct connection *connection)
{
	int64_t deadline = sockio_deadline(REQUEST_SECONDS);
	int first = sockio_peek(connection->client, deadline);
	if (first >= 0)
		(first == SOCKS_VERSION ? serve_socks : serve_http)(connection, deadline);
}

/* If the connector has failed, it says why itself. */
void helper_run(struct error *err)
{
	struct relay relay = { "the proxy", .idle_seconds = IDLE_SECONDS, relay_make_room(), serve_client };
	if (helper_confine(FILTER_RELAY, err) < 0 || !connector_await_ready(CHANNEL))
		return;
	int listener = helper_ipc_receive_fd(HELPER_SOCKET, err);
	relay.listeners = (typeof(relay.listeners)){ &listener, 1 };
	if (listener >= 0 && helper_ipc_ready(HELPER_SOCKET, err) == 0)
		relay_run(&relay, err);
}
