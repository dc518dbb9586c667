/*
 * GET requests, made by libcurl. No redirect is followed, so a request reaches nothing but the URL that it is
 * given.
 */
#pragma once

#include <curl/curl.h>

#include "base/buf.h"
#include "base/error.h"

/* A zeroed one is idle. It must not move while it runs. */
struct http_request {
	CURLM *client;
	CURL *transfer;
	int attempts;
	bool done;
	CURLcode result;
	size_t header_bytes;
	char failure[CURL_ERROR_SIZE];
	struct buf body; /* cut short just past DOCS_FILE_LIMIT */
	char *location;  /* the header, as the server wrote it; or NULL */

	/* Set by http_request_finish(). */
	long status;
	const char *type; /* the Content-Type, or NULL */
};

/* The requests of one client run side by side and share connections. Free them before it. */
CURLM *http_client_open(struct error *err);
void http_client_close(CURLM *client);

int http_request_start(struct http_request *request, CURLM *client, const char *url, struct error *err);

/* Advances all the client's requests for a moment. False once this one has ended. */
bool http_request_is_busy(struct http_request *request);

/* For one that has ended. Fails if the server gave no whole response; any status is a response. */
int http_request_finish(struct http_request *request, struct error *err);

/* Leaves it idle. */
void http_request_free(struct http_request *request);
