#include "grants/proxy/helper/ipc.h"

#include <errno.h>
#include <stdio.h>

#include "base/strv.h"
#include "base/sys/fd.h"
#include "grants/net/address.h"

/* A request is these, each ended by a NUL. A tunnel has only the first, plus an empty one for names_client. */
enum { AUTHORITY, METHOD, PATH, MINOR_VERSION, PARTS };
enum { REQUEST_LIMIT = 2 * HTTP_HEAD_LIMIT, REASON_LIMIT = 2048 };

struct reply_packet {
	enum http_status status;
	bool with_login;
	char reason[REASON_LIMIT];
};

void connector_reply_refuse(struct connector_reply *reply, enum http_status status, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	replace_text(&reply->reason, xvasprintf(format, args));
	va_end(args);
	reply->status = status;
	close_fd(&reply->server);
}

void connector_reply_free(struct connector_reply *reply)
{
	free(reply->reason);
	close_fd(&reply->server);
	close_fd(&reply->lease);
}

void connector_signal_ready(int channel)
{
	write_all(channel, "", 1);
}

bool connector_await_ready(int channel)
{
	char byte;
	return TEMP_FAILURE_RETRY(read(channel, &byte, 1)) == 1;
}

/* Returns the socket on which the reply comes. */
static int send_request(int channel, const struct request *request)
{
	AUTO(strv) parts = { 0 };
	strv_take(&parts, host_with_port(request->host, request->port));
	if (request->method)
		strv_add_all(&parts, ARGV(request->method, request->path, request->is_http_1_0 ? "0" : "1"));
	else if (request->names_client)
		strv_add(&parts, "");
	AUTO(buf) packet = { 0 };
	strv_pack(&parts, '\0', &packet);

	AUTO_FD int ours = -1;
	AUTO_FD int theirs = -1;
	if (packet_pair(&ours, &theirs) < 0)
		return -1;
	return packet_send(channel, packet.data, packet.len, &theirs, 1) < 0 ? -1 : take_fd(&ours);
}

void connector_request(int channel, const struct request *request, struct connector_reply *reply)
{
	struct reply_packet packet = { 0 };
	int fds[PACKET_MAX_FDS];
	AUTO_FD int socket = send_request(channel, request);
	if (socket < 0 || packet_receive(socket, &packet, sizeof(packet), fds) <= 0 ||
	    (packet.status == HTTP_OK && fds[0] < 0))
		connector_reply_refuse(reply, HTTP_BAD_GATEWAY, PROXY_OUT_OF_ROOM);
	else if (packet.status != HTTP_OK)
		connector_reply_refuse(reply, packet.status, "%s", packet.reason);
	else
		*reply = (struct connector_reply){ HTTP_OK, .server = fds[0], packet.with_login, take_fd(&socket) };
}

static bool parse_request(const char *packet, size_t len, struct request *request)
{
	AUTO(strv) parts = { 0 };
	strv_split(&parts, packet, len, '\0');
	request->names_client = parts.len == 2 && !*parts.items[1];
	if (parts.len != 1 && !request->names_client && parts.len != PARTS)
		return false;
	request->host = host_split(parts.items[AUTHORITY], strlen(parts.items[AUTHORITY]), &request->port);
	if (parts.len == PARTS) {
		request->method = xstrdup(parts.items[METHOD]);
		request->path = xstrdup(parts.items[PATH]);
		request->is_http_1_0 = *parts.items[MINOR_VERSION] == '0';
	}
	return request->host && request->port &&
	       (!request->method || http_can_forward(request->method, request->path));
}

int connector_request_receive(int channel, struct request *request)
{
	char packet[REQUEST_LIMIT];
	AUTO_FD int socket = -1;
	ssize_t len = 1;
	/* Where no descriptor is free the socket is lost, which tells the frontend. */
	while (len > 0 && socket < 0)
		len = packet_receive_one(channel, packet, sizeof(packet), &socket);
	return len > 0 && parse_request(packet, (size_t)len, request) ? take_fd(&socket) : -1;
}

void connector_reply_send(int socket, const struct connector_reply *reply)
{
	struct reply_packet packet;
	memset(&packet, 0, sizeof(packet)); /* the padding too, which goes to the frontend */
	packet.status = reply->status;
	packet.with_login = reply->with_login;
	snprintf(packet.reason, sizeof(packet.reason), "%s", reply->reason ? reply->reason : "");
	packet_send(socket, &packet, sizeof(packet), &reply->server, reply->server >= 0);
}
