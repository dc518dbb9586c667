/*
 * Reads and writes on a socket that does not block, up to a deadline of base/sys/clock.h. Nothing reads beyond its
 * own message. Failure is -1 with errno set: ETIMEDOUT, ECONNRESET for an early end, EMSGSIZE for too long a head.
 */
#pragma once

#include <stdint.h>

#include "base/buf.h"

int64_t sockio_deadline(int seconds);

int sockio_send(int fd, const void *data, size_t len, int64_t deadline);

/* The next byte, which stays unread. */
int sockio_peek(int fd, int64_t deadline);

/* Reads until length() says that the message is whole. */
int sockio_read(int fd, struct buf *message, size_t (*length)(const char *data, size_t len), int64_t deadline);

int sockio_read_head(int fd, struct buf *head, int64_t deadline);

/* Adds what has arrived of an HTTP head without waiting, and returns 1 once that is whole. */
int sockio_collect_head(int fd, struct buf *head);

/* Shuts our side and waits a little for the peer's: a close with unread bytes could lose our reply to a reset. */
void sockio_linger(int fd);
