#include "run/agent/sidecar_ready.h"

#include <signal.h>
#include <sys/socket.h>

#include "base/sys/clock.h"

enum { DEFAULT_SECONDS = 30, RETRY_MILLISECONDS = 20 };

/* A server of a later version refuses this with an error, which is an answer too. */
static const char initialize_request[] =
	"{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"initialize\",\"params\":{\"protocolVersion\":\"2025-06-18\","
	"\"capabilities\":{},\"clientInfo\":{\"name\":\"agentwrap\",\"version\":\"" VERSION "\"}}}\n";

static int seconds_for(const struct server *server)
{
	return server->sidecar->seconds ? server->sidecar->seconds : DEFAULT_SECONDS;
}

static int64_t deadline_for(const struct server *server)
{
	return clock_milliseconds() + (int64_t)seconds_for(server) * 1000;
}

static int fail_start(struct server *server, int event, struct error *err)
{
	if (event == WAIT_EXIT)
		return fail_with_log(server, err, "ended with status %d before it was ready", server->status);
	if (event >= 0)
		fail_with_log(server, err, "was not ready after %d s, which the key wait can raise",
			      seconds_for(server));
	return -1;
}

/* Whatever else it prints first is not the protocol's, and belongs in the log. */
static int await_answer(struct server *server, int socket, struct error *err)
{
	int64_t deadline = deadline_for(server);
	bool at_start = true;
	for (;;) {
		char data[4096];
		int event = clock_timeout(deadline) ? server_wait(server, socket, deadline, err) : WAIT_TIMEOUT;
		if (event != WAIT_READABLE)
			return fail_start(server, event, err);
		ssize_t len = read(socket, data, sizeof(data));
		if (len <= 0)
			socket = -1;
		for (ssize_t i = 0; i < len; at_start = data[i++] == '\n')
			if (at_start && data[i] == '{')
				return 0;
		if (len > 0)
			sidecar_log_add(&server->log, data, (size_t)len);
	}
}

int sidecar_await_stdio(struct server *server, struct error *err)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno(err, "cannot talk to a sidecar");
	AUTO_FD int ours = pair[0];
	AUTO_FD int theirs = pair[1];
	if (write_all(ours, initialize_request, strlen(initialize_request)) < 0)
		return fail_errno(err, "cannot talk to a sidecar");
	if (server_start(server, theirs, err) < 0 || await_answer(server, ours, err) < 0)
		return -1;

	/* It may hold a lock or a port that the next one needs. */
	shutdown(ours, SHUT_WR);
	server_signal_all(server, SIGTERM);
	int event = server_wait(server, -1, clock_milliseconds() + GRACE_MILLISECONDS, err);
	server_signal_all(server, SIGKILL);
	return event < 0 ? -1 : 0;
}

static bool is_listening(int port)
{
	struct sockaddr_in address = { AF_INET, htons((uint16_t)port), { htonl(INADDR_LOOPBACK) } };
	AUTO_FD int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	return client >= 0 && connect(client, (struct sockaddr *)&address, sizeof(address)) == 0;
}

int sidecar_await_http(struct server *server, struct error *err)
{
	const struct sidecar *sidecar = server->sidecar;
	if (is_listening(sidecar->port))
		return fail(err, "sidecar %s: something else listens on port %d; choose another", sidecar->name,
			    sidecar->port);
	if (server_start(server, -1, err) < 0)
		return -1;
	for (int64_t deadline = deadline_for(server); !is_listening(sidecar->port);) {
		int event = server_wait(server, -1, clock_milliseconds() + RETRY_MILLISECONDS, err);
		if (event != WAIT_TIMEOUT || !clock_timeout(deadline))
			return fail_start(server, event, err);
	}
	return 0;
}
