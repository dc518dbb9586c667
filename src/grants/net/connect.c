#include "grants/net/connect.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <sys/param.h>

#include "base/sys/clock.h"
#include "base/sys/fd.h"

enum { ATTEMPT_LIMIT = 16, HEAD_START_MILLISECONDS = 250 };

union socket_address socket_address(const struct in6_addr *address, uint16_t port)
{
	if (IN6_IS_ADDR_V4MAPPED(address))
		return (union socket_address){ .four = { AF_INET, htons(port), { address->s6_addr32[3] } } };
	return (union socket_address){ .six = { AF_INET6, htons(port), .sin6_addr = *address } };
}

static struct in6_addr address_of(const void *place)
{
	return ((const struct sockaddr *)place)->sa_family == AF_INET
		       ? address_from_ipv4(((const struct sockaddr_in *)place)->sin_addr)
		       : ((const struct sockaddr_in6 *)place)->sin6_addr;
}

/* The two families take turns, so that one without a route costs one attempt. */
static void add_alternately(const struct addrinfo *list, struct addresses *found)
{
	const struct addrinfo *next[2] = { list, list };
	for (int turn = 0; next[0] || next[1]; turn = !turn) {
		while (next[turn] && (next[turn]->ai_family != list->ai_family) != turn)
			next[turn] = next[turn]->ai_next;
		if (!next[turn])
			continue;
		vec_push(found, address_of(next[turn]->ai_addr));
		next[turn] = next[turn]->ai_next;
	}
}

int dial_lookup(const char *host, struct addresses *found, struct error *err)
{
	struct in6_addr address;
	if (address_parse(host, &address)) {
		vec_push(found, address);
		return 0;
	}
	struct addrinfo *list;
	int code = getaddrinfo(host, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &list);
	if (code)
		return fail(err, "cannot look up %s: %s", host,
			    code == EAI_SYSTEM ? strerror(errno) : gai_strerror(code));
	add_alternately(list, found);
	freeaddrinfo(list);
	return 0;
}

static int start_connect(const struct in6_addr *address, uint16_t port)
{
	union socket_address peer = socket_address(address, port);
	AUTO_FD int fd = socket(peer.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0 || (connect(fd, &peer.any, sizeof(peer)) < 0 && errno != EINPROGRESS))
		return -1;
	return take_fd(&fd);
}

struct dialer {
	struct pollfd attempts[ATTEMPT_LIMIT];
	size_t running;
	int failure;
};

/* Keeps the most useful errno: that this machine lacks an address family says the least. */
static void note_failure(struct dialer *dialer, int failure)
{
	if (!dialer->failure || (failure != EAFNOSUPPORT && failure != EADDRNOTAVAIL && failure != ENETUNREACH))
		dialer->failure = failure;
}

/* Waits for one attempt to end, and returns its socket if it has succeeded. */
static int await_one(struct dialer *dialer, int timeout)
{
	if (TEMP_FAILURE_RETRY(poll(dialer->attempts, dialer->running, timeout)) <= 0)
		return -1;
	struct pollfd *ended = dialer->attempts;
	while (!ended->revents)
		ended++;
	AUTO_FD int fd = ended->fd;
	*ended = dialer->attempts[--dialer->running];

	int failure;
	if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){ sizeof(failure) }) < 0)
		failure = errno;
	if (!failure)
		return take_fd(&fd);
	note_failure(dialer, failure);
	return -1;
}

int dial(const struct addresses *addresses, uint16_t port)
{
	struct dialer dialer = { 0 };
	int64_t deadline = clock_milliseconds() + DIAL_SECONDS * INT64_C(1000);
	int connected = -1;
	for (size_t i = 0; connected < 0 && i < MIN(addresses->len, ATTEMPT_LIMIT); i++) {
		int fd = start_connect(&addresses->items[i], port);
		if (fd < 0) {
			note_failure(&dialer, errno);
			continue;
		}
		dialer.attempts[dialer.running++] = (struct pollfd){ fd, POLLOUT };
		connected = await_one(&dialer, HEAD_START_MILLISECONDS);
	}
	while (connected < 0 && dialer.running && clock_timeout(deadline))
		connected = await_one(&dialer, clock_timeout(deadline));

	errno = dialer.running ? ETIMEDOUT : dialer.failure;
	while (dialer.running)
		close_fd(&dialer.attempts[--dialer.running].fd);
	return connected;
}

/* The kernel connects to one of the machine's own addresses from that same address. */
bool dial_peer_is_local(int fd)
{
	union socket_address ours = { 0 };
	union socket_address theirs = { 0 };
	if (getsockname(fd, &ours.any, &(socklen_t){ sizeof(ours) }) < 0 ||
	    getpeername(fd, &theirs.any, &(socklen_t){ sizeof(theirs) }) < 0)
		return true;
	struct in6_addr from = address_of(&ours);
	struct in6_addr to = address_of(&theirs);
	return address_is_local(&to) || IN6_ARE_ADDR_EQUAL(&from, &to);
}
