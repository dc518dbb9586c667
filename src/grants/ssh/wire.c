#include "grants/ssh/wire.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/sys/fd.h"

struct wire wire_of(const struct buf *buf)
{
	return (struct wire){ (const unsigned char *)buf_text(buf), buf->len, false };
}

struct wire wire_bytes(struct wire *wire, size_t len)
{
	if (wire->broken || len > wire->len) {
		*wire = (struct wire){ wire->data, 0, true };
		return *wire;
	}
	struct wire part = { wire->data, len, false };
	wire->data += len;
	wire->len -= len;
	return part;
}

uint64_t wire_number(struct wire *wire, size_t size)
{
	struct wire bytes = wire_bytes(wire, size);
	uint64_t number = 0;
	for (size_t i = 0; i < bytes.len; i++)
		number = number << 8 | bytes.data[i];
	return number;
}

struct wire wire_string(struct wire *wire)
{
	return wire_bytes(wire, (size_t)wire_number(wire, 4));
}

bool wire_ended(const struct wire *wire)
{
	return !wire->broken && !wire->len;
}

bool wire_equal(struct wire a, struct wire b)
{
	return !a.broken && !b.broken && a.len == b.len && memcmp(a.data, b.data, a.len) == 0;
}

bool wire_is(struct wire wire, const char *text)
{
	return wire_equal(wire, (struct wire){ (const unsigned char *)text, strlen(text), false });
}

void wire_put_number(struct buf *out, uint64_t number, size_t size)
{
	while (size--)
		buf_add(out, &(unsigned char){ (unsigned char)(number >> 8 * size) }, 1);
}

void wire_put_string(struct buf *out, const void *data, size_t len)
{
	wire_put_number(out, len, 4);
	buf_add(out, data, len);
}

static int read_exactly(int socket, size_t len, struct buf *out)
{
	buf_truncate(out, 0);
	while (out->len < len) {
		char chunk[4096];
		size_t left = len - out->len;
		ssize_t got = TEMP_FAILURE_RETRY(read(socket, chunk, left < sizeof(chunk) ? left : sizeof(chunk)));
		if (got <= 0)
			return -1;
		buf_add(out, chunk, (size_t)got);
	}
	return 0;
}

int wire_receive(int socket, struct buf *message)
{
	if (read_exactly(socket, 4, message) < 0)
		return -1;
	struct wire header = wire_of(message);
	size_t len = (size_t)wire_number(&header, 4);
	return len && len <= WIRE_LIMIT ? read_exactly(socket, len, message) : -1;
}

int wire_send(int socket, const struct buf *message)
{
	AUTO(buf) framed = { 0 };
	wire_put_string(&framed, buf_text(message), message->len);
	return packet_send(socket, framed.data, framed.len, NULL, 0);
}

int agent_connect(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	if (!path || strlen(path) >= sizeof(address.sun_path))
		return -1;
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	AUTO_FD int agent = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	return agent < 0 || connect(agent, (struct sockaddr *)&address, sizeof(address)) < 0 ? -1 : take_fd(&agent);
}

int agent_connect_fd(int socket_file)
{
	AUTO_FREE char *path = fd_path(socket_file);
	return agent_connect(path);
}
