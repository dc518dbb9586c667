/* How the frontend asks the connector for a connection: one packet each way, and a socket for each reply. */
#pragma once

#include "grants/proxy/helper/http.h"

struct connector_reply {
	enum http_status status;
	char *reason;    /* unless that is HTTP_OK */
	int server;      /* if it is. For plain HTTP the request line has been sent */
	bool with_login; /* and after it the credentials for the host's proxy */
	int lease;       /* the frontend's: once it closes this, the connector ends the connection */
};

#define PROXY_OUT_OF_ROOM "the proxy is out of room; open fewer connections at once"

#define CONNECTOR_REPLY_INIT              \
	{                                 \
		.server = -1, .lease = -1 \
	}

PRINTF_LIKE(3, 4)
void connector_reply_refuse(struct connector_reply *reply, enum http_status status, const char *format, ...);
void connector_reply_free(struct connector_reply *reply);

/* The connector says once that it is confined, and the frontend waits for that. */
void connector_signal_ready(int channel);
bool connector_await_ready(int channel);

/* The frontend's side. Waits for the reply. */
void connector_request(int channel, const struct request *request, struct connector_reply *reply);

/*
 * The connector's side, which trusts nothing in the packet. Fills in all of the request but its fields and body,
 * and returns the socket for the reply; -1 once the frontend is gone or has broken the protocol.
 */
int connector_request_receive(int channel, struct request *request);
void connector_reply_send(int socket, const struct connector_reply *reply);
