/* How the proxy's porter asks its gate for a connection: one packet each way, with a socket for each errand. */
#pragma once

#include "grants/proxy/helper/http.h"

struct verdict {
	enum http_status status;
	char *reason;    /* unless that is HTTP_OK */
	int server;      /* if it is. For plain HTTP the request line has been sent */
	bool with_login; /* and after it the credentials for the host's proxy */
};

#define VERDICT_INIT         \
	{                    \
		.server = -1 \
	}

PRINTF_LIKE(3, 4) void verdict_refuse(struct verdict *verdict, enum http_status status, const char *format, ...);
void verdict_free(struct verdict *verdict);

/* The gate says once that it is confined, and the porter waits for that. */
void connector_signal_ready(int channel);
bool connector_await_ready(int channel);

/* The porter's side. Waits for the verdict. */
void connector_request_run(int channel, const struct request *request, struct verdict *verdict);

/*
 * The gate's side, which trusts nothing in the packet. Fills in all of the request but its fields and body, and
 * returns the socket for the answer; -1 once the porter is gone or has broken the protocol.
 */
int connector_request_receive(int channel, struct request *request);
void connector_request_answer(int socket, const struct verdict *verdict);
