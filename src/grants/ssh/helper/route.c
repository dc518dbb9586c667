/*
 * agentwrap-ssh-route leads from a sandbox to one host and port: by a connection made outside, or by the user's
 * ProxyJump or ProxyCommand run outside.
 *
 * Its socket poses as a control master (OpenSSH's PROTOCOL.mux), so that "ssh -S SOCKET -W" is the ProxyCommand
 * inside. That takes no other program there, and no port, which on the host's network every local user could reach.
 *
 * If a host has a proxy, the settings come with the user's environment in a memfd. Only the process that is about
 * to start that proxy reads it.
 */
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>

#include "base/sys/file.h"
#include "base/sys/process.h"
#include "base/text.h"
#include "grants/helper/confine.h"
#include "grants/net/connect.h"
#include "grants/net/thread.h"
#include "grants/ssh/helper/server.h"
#include "grants/ssh/wire.h"

#define MUX_HELLO 0x00000001U
#define MUX_ALIVE_CHECK 0x10000004U
#define MUX_NEW_STDIO_FORWARD 0x10000008U
#define MUX_FAILURE 0x80000003U
#define MUX_ALIVE 0x80000005U
#define MUX_SESSION_OPENED 0x80000006U

enum { MUX_VERSION = 4, ERROR_LIMIT = 1000 };

struct mux_session {
	int client;
	uint64_t id; /* of the last request */
	uint64_t port;
	int streams[2]; /* the client's input and output */
	int server;
};

static void mux_session_free(struct mux_session *session)
{
	close_fd(&session->streams[0]);
	close_fd(&session->streams[1]);
	close_fd(&session->server);
}

/* A failure has a reason. The others have a pid or a session's id: ssh sends no signal to pid 1. */
static bool reply(const struct mux_session *session, uint32_t type, const char *reason)
{
	AUTO(buf) message = { 0 };
	wire_put_number(&message, type, 4);
	wire_put_number(&message, session->id, 4);
	if (reason)
		wire_put_string(&message, reason, strlen(reason));
	else
		wire_put_number(&message, 1, 4);
	return wire_send(session->client, &message) == 0;
}

static bool expect(struct mux_session *session, uint32_t type)
{
	AUTO(buf) message = { 0 };
	if (wire_receive(session->client, &message) < 0)
		return false;
	struct wire request = wire_of(&message);
	if (wire_number(&request, 4) != type)
		return false;
	session->id = wire_number(&request, 4);
	if (type == MUX_NEW_STDIO_FORWARD) {
		wire_string(&request); /* reserved */
		wire_string(&request); /* the host, in which the sandbox has no say */
		session->port = wire_number(&request, 4);
	}
	return !request.broken;
}

static int receive_stream(int client)
{
	char byte;
	int stream;
	packet_receive_one(client, &byte, 1, &stream);
	return stream;
}

static bool read_request(struct mux_session *session)
{
	AUTO(buf) hello = { 0 };
	wire_put_number(&hello, MUX_HELLO, 4);
	wire_put_number(&hello, MUX_VERSION, 4);
	return wire_send(session->client, &hello) == 0 && expect(session, MUX_HELLO) &&
	       expect(session, MUX_ALIVE_CHECK) && reply(session, MUX_ALIVE, NULL) &&
	       expect(session, MUX_NEW_STDIO_FORWARD) &&
	       (session->streams[0] = receive_stream(session->client)) >= 0 &&
	       (session->streams[1] = receive_stream(session->client)) >= 0;
}

static int connect_host(const struct ssh_host *host, uint16_t port, struct error *err)
{
	AUTO(addresses) addresses = { 0 };
	if (dial_lookup(host->hostname, &addresses, err) < 0)
		return -1;
	AUTO_FD int server = dial(&addresses, port);
	if (server < 0 || fcntl(server, F_SETFL, 0) < 0)
		return fail_errno(err, "cannot connect to %s port %u", host->hostname, port);
	setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	setsockopt(server, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
	return take_fd(&server);
}

static void *send_all(void *argument)
{
	const struct mux_session *session = argument;
	copy_all(session->streams[0], session->server);
	shutdown(session->server, SHUT_RDWR);
	return NULL;
}

/* The socket itself stays outside: it could be connected anew, to anywhere. Returns only on failure. */
static int relay(struct mux_session *session, struct error *err)
{
	if (thread_start(send_all, session) < 0)
		return fail_errno(err, "cannot relay a connection");
	copy_all(session->server, session->streams[1]);
	_exit(0);
}

/* Gathers what a proxy says until it ends. Returns false if the client hangs up first. */
static bool read_errors(int client, int errors, struct buf *text)
{
	struct pollfd watched[] = { { client, POLLIN }, { errors, POLLIN } };
	while (TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), -1)) > 0 && !watched[0].revents) {
		char chunk[ERROR_LIMIT];
		ssize_t got = read(errors, chunk, sizeof(chunk));
		if (got <= 0)
			return true;
		if (text->len < ERROR_LIMIT)
			buf_add(text, chunk, (size_t)got);
	}
	return false;
}

/* The file is opened anew, since other connections share the offset of this descriptor. */
static int restore_environment(int memfd)
{
	struct strv variables = { 0 };
	AUTO_FREE char *path = fd_path(memfd);
	if (file_read_list(AT_FDCWD, path, &variables) < 0)
		return -1;
	if (variables.len)
		environ = variables.items;
	return 0;
}

/* What it says is for the user, and not for the sandbox. */
static int run_proxy(const struct ssh_host *host, const struct mux_session *session, int environment,
		     struct error *err)
{
	int ends[2];
	if (restore_environment(environment) < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "cannot start the proxy for %s", host->alias);
	AUTO_FD int errors = ends[0];
	pid_t pid = process_start((const char *const *)host->proxy.items, NULL,
				  (int[]){ session->streams[0], session->streams[1], ends[1] }, err);
	close_fd(&ends[1]);
	if (pid < 0)
		return -1;

	AUTO(capture) capture = { 0 };
	bool ended = read_errors(session->client, errors, &capture.errors);
	if (!ended)
		kill(pid, SIGHUP);
	if (process_wait(pid) == 0 || !ended)
		return 0;
	return fail(err, "the proxy for %s has failed: %s; outside the sandbox it must work without a question",
		    host->alias, capture_complaint(&capture));
}

static int serve(const struct ssh_host *host, int client, int environment, struct error *err)
{
	AUTO(mux_session) session = { client, .streams = { -1, -1 }, -1 };
	/* The user's proxy may need anything, so it alone runs unconfined and with the user's variables. */
	if (!host->proxy.len)
		close_fd(&environment);
	if (!host->proxy.len && helper_confine(FILTER_DIALER, err) < 0)
		return -1;
	if (!read_request(&session))
		return 0;

	AUTO(error) refusal = { 0 };
	AUTO_FREE char *port = xasprintf("%u", (unsigned)session.port);
	if (!streq(port, host->port))
		error_set(&refusal, "--allow-ssh %s opens only port %s", host->name, host->port);
	else if (!host->proxy.len)
		session.server = connect_host(host, (uint16_t)session.port, &refusal);
	if (!reply(&session, refusal.text ? MUX_FAILURE : MUX_SESSION_OPENED, refusal.text) || refusal.text)
		return 0;
	return host->proxy.len ? run_proxy(host, &session, environment, err) : relay(&session, err);
}

void helper_run(struct error *err)
{
	ssh_server_run(&(struct ssh_server){ serialize_ssh_route, serve }, err);
}
