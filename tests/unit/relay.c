/* The limits on time, which in a run are too long to wait for. */
#include <errno.h>
#include <sys/socket.h>

#include "base/sys/fd.h"
#include "base/sys/process.h"
#include "grants/helper/relay.h"
#include "grants/net/connect.h"
#include "grants/proxy/helper/sockio.h"
#include "unit.h"

static void join(void *server, struct connection *connection)
{
	connection->server = *(int *)server;
}

/* Returns a client whose connection a relay, in a process of its own, has joined to server. */
static int call_relay(int server, pid_t *pid)
{
	struct in6_addr loopback = address_from_ipv4((struct in_addr){ htonl(INADDR_LOOPBACK) });
	union socket_address place = socket_address(&loopback, 0);
	AUTO_FD int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
	ck_assert_int_eq(bind(listener, &place.any, sizeof(place)), 0);
	ck_assert_int_eq(listen(listener, 1), 0);
	ck_assert_int_eq(getsockname(listener, &place.any, &(socklen_t){ sizeof(place) }), 0);
	*pid = fork();
	if (*pid == 0) {
		struct relay relay = { "the relay", { &listener, 1 }, .idle_seconds = 1, 1, join, &server };
		_exit(relay_run(&relay, &(struct error){ 0 }));
	}
	return dial(&(struct addresses){ &loopback, 1 }, ntohs(place.four.sin_port));
}

TEST(a_silent_connection_is_reset)
{
	int ends[2];
	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
	pid_t relay;
	AUTO_FD int client = call_relay(ends[0], &relay);
	int64_t deadline = sockio_deadline(3);
	ck_assert_int_eq(sockio_send(client, "x", 1, deadline), 0);
	ck_assert_int_eq(sockio_peek(ends[1], deadline), 'x');
	int heard = sockio_peek(client, deadline);
	int failure = errno;
	process_end(&relay);
	ck_assert_int_eq(heard, -1);
	ck_assert_int_eq(failure, ECONNRESET);
}

TEST(a_head_that_stays_unfinished_is_given_up)
{
	static const char start[] = "GET http://a.org/ HTTP/1.1\r\n";
	int ends[2];
	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
	ck_assert_int_eq(write_all(ends[0], start, strlen(start)), 0);
	AUTO(buf) head = { 0 };
	ck_assert_int_eq(sockio_read_head(ends[1], &head, sockio_deadline(0) + 50), -1);
	ck_assert_int_eq(errno, ETIMEDOUT);
	ck_assert_str_eq(head.data, start);
}
