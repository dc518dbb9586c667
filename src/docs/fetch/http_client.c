#include "docs/fetch/http_client.h"

#include "base/text.h"
#include "docs/limits.h"

enum { ATTEMPTS = 2, SILENT_SECONDS = 30, REQUEST_SECONDS = 300, HEADER_LIMIT = 1 << 20 };

CURLM *http_client_open(struct error *err)
{
	CURLM *client = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? curl_multi_init() : NULL;
	if (!client)
		error_set(err, "cannot initialise libcurl");
	return client;
}

void http_client_close(CURLM *client)
{
	if (!client)
		return;
	curl_multi_cleanup(client);
	curl_global_cleanup();
}

/* In both callbacks size is 1, and a result other than len ends the transfer. */
static size_t on_body(char *data, size_t size, size_t len, void *context)
{
	struct http_request *request = context;
	buf_add(&request->body, data, len);
	return request->body.len > DOCS_FILE_LIMIT ? 0 : len;
}

/* CURLINFO_REDIRECT_URL will not do for the location: libcurl writes the login from ~/.netrc into that URL. */
static size_t on_header(char *data, size_t size, size_t len, void *context)
{
	struct http_request *request = context;
	AUTO_FREE char *line = xstrndup(data, len);
	if (text_after(line, "HTTP/"))
		replace_text(&request->location, NULL);
	else if (strncasecmp(line, "location:", strlen("location:")) == 0)
		replace_text(&request->location, xstrdup(text_trim(line + strlen("location:"))));
	request->header_bytes += len;
	return request->header_bytes > HEADER_LIMIT ? 0 : len;
}

/* libcurl reads the variables for proxies by itself, but not those for certificates. */
static CURLcode set_from_environment(CURL *transfer, CURLoption option, const char *variable)
{
	const char *value = getenv(variable);
	return value && *value ? curl_easy_setopt(transfer, option, value) : CURLE_OK;
}

static bool set_options(struct http_request *request, const char *url)
{
	CURL *transfer = request->transfer;
#if CURL_AT_LEAST_VERSION(7, 85, 0)
	if (curl_easy_setopt(transfer, CURLOPT_PROTOCOLS_STR, "http,https"))
		return false;
#endif
	/* With a choice of methods, a login from ~/.netrc goes only to a server that has asked for one. */
	return !(curl_easy_setopt(transfer, CURLOPT_URL, url) ||
		 curl_easy_setopt(transfer, CURLOPT_USERAGENT, "agentwrap/" VERSION) ||
		 curl_easy_setopt(transfer, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL) ||
		 curl_easy_setopt(transfer, CURLOPT_HTTPAUTH, CURLAUTH_BASIC | CURLAUTH_DIGEST) ||
		 set_from_environment(transfer, CURLOPT_CAINFO, "SSL_CERT_FILE") ||
		 set_from_environment(transfer, CURLOPT_CAPATH, "SSL_CERT_DIR") ||
		 curl_easy_setopt(transfer, CURLOPT_CONNECTTIMEOUT, (long)SILENT_SECONDS) ||
		 curl_easy_setopt(transfer, CURLOPT_LOW_SPEED_LIMIT, 1L) ||
		 curl_easy_setopt(transfer, CURLOPT_LOW_SPEED_TIME, (long)SILENT_SECONDS) ||
		 curl_easy_setopt(transfer, CURLOPT_TIMEOUT, (long)REQUEST_SECONDS) ||
		 curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, on_body) ||
		 curl_easy_setopt(transfer, CURLOPT_WRITEDATA, request) ||
		 curl_easy_setopt(transfer, CURLOPT_HEADERFUNCTION, on_header) ||
		 curl_easy_setopt(transfer, CURLOPT_HEADERDATA, request) ||
		 curl_easy_setopt(transfer, CURLOPT_ERRORBUFFER, request->failure) ||
		 curl_easy_setopt(transfer, CURLOPT_PRIVATE, request));
}

int http_request_start(struct http_request *request, CURLM *client, const char *url, struct error *err)
{
	*request = (struct http_request){ client, curl_easy_init(), .attempts = 1 };
	if (!request->transfer || !set_options(request, url) || curl_multi_add_handle(client, request->transfer))
		return fail(err, "libcurl cannot start a request for %s", url);
	return 0;
}

/* A connection that broke or fell silent gets a second chance, if the request has not used up its time. */
static bool start_again(struct http_request *request)
{
	double seconds = 0;
	curl_easy_getinfo(request->transfer, CURLINFO_TOTAL_TIME, &seconds);
	CURLcode result = request->result;
	bool may_pass = result == CURLE_OPERATION_TIMEDOUT || result == CURLE_GOT_NOTHING ||
			result == CURLE_PARTIAL_FILE || result == CURLE_RECV_ERROR || result == CURLE_SEND_ERROR ||
			result == CURLE_HTTP2 || result == CURLE_HTTP2_STREAM;
	long left = REQUEST_SECONDS - (long)seconds;
	if (!may_pass || left <= 1 || request->attempts++ == ATTEMPTS)
		return false;
	buf_truncate(&request->body, 0);
	return !curl_multi_remove_handle(request->client, request->transfer) &&
	       !curl_easy_setopt(request->transfer, CURLOPT_TIMEOUT, left) &&
	       !curl_multi_add_handle(request->client, request->transfer);
}

bool http_request_is_busy(struct http_request *request)
{
	enum { WAIT_MILLISECONDS = 125 };
	int count;
	if (request->done)
		return false;
	if (curl_multi_poll(request->client, NULL, 0, WAIT_MILLISECONDS, NULL) ||
	    curl_multi_perform(request->client, &count)) {
		request->result = CURLE_FAILED_INIT;
		return false;
	}
	for (const CURLMsg *message; (message = curl_multi_info_read(request->client, &count));) {
		char *owner = NULL;
		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
		struct http_request *ended = (void *)owner;
		ended->result = message->data.result;
		ended->done = !start_again(ended);
	}
	return !request->done;
}

int http_request_finish(struct http_request *request, struct error *err)
{
	curl_easy_getinfo(request->transfer, CURLINFO_RESPONSE_CODE, &request->status);
	curl_easy_getinfo(request->transfer, CURLINFO_CONTENT_TYPE, &request->type);
	/* The body of a redirect or an error is of no use, and one that is too large was cut short on purpose. */
	if (request->result == CURLE_OK || request->status >= 300 || request->body.len > DOCS_FILE_LIMIT)
		return 0;
	return fail(err, "%s; check the URL and the network",
		    request->header_bytes > HEADER_LIMIT ? "its headers are too long"
		    : *request->failure                  ? request->failure
							 : curl_easy_strerror(request->result));
}

void http_request_free(struct http_request *request)
{
	if (request->transfer)
		curl_multi_remove_handle(request->client, request->transfer);
	curl_easy_cleanup(request->transfer);
	buf_free(&request->body);
	free(request->location);
	*request = (struct http_request){ 0 };
}
