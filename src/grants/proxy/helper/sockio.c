#include "grants/proxy/helper/sockio.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/sys/clock.h"
#include "grants/proxy/helper/http.h"

enum { PIECE_SIZE = 2048, LINGER_SECONDS = 2 };

int64_t sockio_deadline(int seconds)
{
	return clock_milliseconds() + (int64_t)seconds * 1000;
}

static int fail_with(int code)
{
	errno = code;
	return -1;
}

static int await(int fd, short events, int64_t deadline)
{
	int timeout = clock_timeout(deadline);
	int ready = timeout ? (int)TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, events }, 1, timeout)) : 0;
	return ready ? ready : fail_with(ETIMEDOUT);
}

/* 0 if nothing has arrived. */
static ssize_t receive(int fd, void *data, size_t size, int flags)
{
	ssize_t got = recv(fd, data, size, flags);
	if (got == 0)
		return fail_with(ECONNRESET);
	return got < 0 && errno == EAGAIN ? 0 : got;
}

int sockio_send(int fd, const void *data, size_t len, int64_t deadline)
{
	for (size_t done = 0; done < len;) {
		ssize_t sent = send(fd, (const char *)data + done, len - done, MSG_NOSIGNAL);
		if (sent >= 0)
			done += (size_t)sent;
		else if (errno != EAGAIN || await(fd, POLLOUT, deadline) < 0)
			return -1;
	}
	return 0;
}

int sockio_peek(int fd, int64_t deadline)
{
	unsigned char byte;
	ssize_t got;
	while ((got = receive(fd, &byte, 1, MSG_PEEK)) == 0)
		if (await(fd, POLLIN, deadline) < 0)
			return -1;
	return got < 0 ? -1 : byte;
}

int sockio_read(int fd, struct buf *message, size_t (*length)(const char *data, size_t len), int64_t deadline)
{
	char piece[PIECE_SIZE];
	for (size_t missing; (missing = length(buf_text(message), message->len) - message->len);) {
		ssize_t got = receive(fd, piece, MIN(missing, sizeof(piece)), 0);
		if (got < 0 || (got == 0 && await(fd, POLLIN, deadline) < 0))
			return -1;
		buf_add(message, piece, (size_t)got);
	}
	return 0;
}

int sockio_collect_head(int fd, struct buf *head)
{
	char piece[PIECE_SIZE];
	while (head->len < HTTP_HEAD_LIMIT) {
		size_t seen = head->len;
		ssize_t got = receive(fd, piece, MIN(sizeof(piece), HTTP_HEAD_LIMIT - seen), MSG_PEEK);
		if (got <= 0)
			return (int)got;
		buf_add(head, piece, (size_t)got);
		size_t whole = http_head_length(head->data, head->len, seen);
		if (whole)
			buf_truncate(head, whole);
		if (receive(fd, piece, head->len - seen, 0) != (ssize_t)(head->len - seen))
			return fail_with(ECONNRESET);
		if (whole)
			return 1;
	}
	return fail_with(EMSGSIZE);
}

int sockio_read_head(int fd, struct buf *head, int64_t deadline)
{
	int whole;
	while ((whole = sockio_collect_head(fd, head)) == 0)
		if (await(fd, POLLIN, deadline) < 0)
			return -1;
	return whole < 0 ? -1 : 0;
}

void sockio_linger(int fd)
{
	char piece[PIECE_SIZE];
	int64_t deadline = sockio_deadline(LINGER_SECONDS);
	shutdown(fd, SHUT_WR);
	while (await(fd, POLLIN, deadline) > 0 && receive(fd, piece, sizeof(piece), 0) >= 0)
		continue;
}
