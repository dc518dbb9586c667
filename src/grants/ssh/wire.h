/* SSH's encoding (RFC 4251), and the length-prefixed messages of its agent and control sockets. */
#pragma once

#include <stdint.h>

#include "base/buf.h"

/* Borrowed bytes, read from the front. A read past the end yields zeroes and breaks it for good. */
struct wire {
	const unsigned char *data;
	size_t len;
	bool broken;
};

struct wire wire_of(const struct buf *buf);

struct wire wire_bytes(struct wire *wire, size_t len);
/* An unsigned number of 1, 2, 4 or 8 bytes. */
uint64_t wire_number(struct wire *wire, size_t size);
struct wire wire_string(struct wire *wire);

/* Whether all of it has been read, and no more. */
bool wire_ended(const struct wire *wire);
bool wire_equal(struct wire a, struct wire b);
bool wire_is(struct wire wire, const char *text);

void wire_put_number(struct buf *out, uint64_t number, size_t size);
void wire_put_string(struct buf *out, const void *data, size_t len);

/* Both return -1 once the peer is gone. So does a message that is empty, or longer than ssh-agent's own limit. */
enum { WIRE_LIMIT = 256 << 10 };
int wire_receive(int socket, struct buf *message);
int wire_send(int socket, const struct buf *message);

/* A connection to the agent at path, which may be NULL; or -1. */
int agent_connect(const char *path);
/* The same, by an O_PATH descriptor of its socket. */
int agent_connect_fd(int socket_file);

enum agent_message {
	AGENT_FAILURE = 5,
	AGENT_SUCCESS = 6,
	AGENT_LIST = 11,
	AGENT_IDENTITIES = 12,
	AGENT_SIGN = 13,
	AGENT_EXTENSION = 27,
};
