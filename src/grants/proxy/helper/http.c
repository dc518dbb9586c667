#include "grants/proxy/helper/http.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/strv.h"
#include "base/text.h"
#include "grants/net/address.h"

#define DIGITS "0123456789"
#define TOKEN DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ!#$%&'*+-.^_`|~"

enum { HTTP_PORT = 80, LENGTH_DIGITS = 18 };

static const char *const connection_fields[] = { "Connection", "Proxy-Connection", "Keep-Alive", "Upgrade", NULL };

size_t http_head_length(const char *data, size_t len, size_t seen)
{
	for (size_t i = seen ? seen : 1; i < len; i++)
		if (data[i] == '\n' &&
		    (data[i - 1] == '\n' || (i > 1 && data[i - 1] == '\r' && data[i - 2] == '\n')))
			return i + 1;
	return 0;
}

/* Cuts the next line off in place. The empty line and the end of the text are both NULL. */
static char *next_line(char **rest)
{
	char *line = strsep(rest, "\n");
	if (line && text_ends_with(line, "\r"))
		line[strlen(line) - 1] = '\0';
	return line && *line ? line : NULL;
}

static bool is_token(const char *text)
{
	return *text && !text[strspn(text, TOKEN)];
}

static bool has_controls(const char *text, bool blanks_too)
{
	for (; *text; text++)
		if (*text == ' ' || *text == '\t' ? blanks_too : iscntrl((unsigned char)*text))
			return true;
	return false;
}

/* A proxy answers TRACE with the request that it got, credentials included. */
bool http_can_forward(const char *method, const char *path)
{
	return is_token(method) && text_index(ARGV("CONNECT", "TRACE", "TRACK"), method) < 0 && *path == '/' &&
	       !has_controls(path, true);
}

static const char *read_url(const char *text, struct request *request)
{
	AUTO(url) url = url_parse(text, URL_FULL);
	if (!url.scheme || strcasecmp(url.scheme, "http") != 0)
		return "this is a proxy, which takes http:// URLs and CONNECT";
	request->port = HTTP_PORT;
	request->host = *url.rest == '#' ? NULL : host_of_url(&url, &request->port);
	request->path = xasprintf("%s%s", *url.rest == '/' ? "" : "/", url.rest);
	if (!request->host)
		return "the URL has no valid host and port";
	return http_can_forward(request->method, request->path) ? NULL : "that method or path is not passed on";
}

static const char *read_request_line(char *line, struct request *request)
{
	const char *method = strsep(&line, " ");
	const char *target = strsep(&line, " ");
	if (!line || !(streq(line, "HTTP/1.1") || streq(line, "HTTP/1.0")))
		return "the request is not HTTP/1";
	if (streq(method, "CONNECT")) {
		request->host = host_split(target, strlen(target), &request->port);
		return request->host && request->port ? NULL : "CONNECT takes HOST:PORT";
	}
	request->method = xstrdup(method);
	request->is_http_1_0 = streq(line, "HTTP/1.0");
	return read_url(target, request);
}

static const char *read_framing(bool chunked, const char *value, struct request *request)
{
	if (request->body.state != BODY_ENDLESS)
		return "the body's length is given twice";
	if (chunked) {
		request->body.state = BODY_CHUNKS;
		buf_puts(&request->fields, "Transfer-Encoding: chunked\r\n");
		return strcasecmp(value, "chunked") == 0 && !request->is_http_1_0
			       ? NULL
			       : "that Transfer-Encoding is not passed on";
	}
	if (!*value || strlen(value) > LENGTH_DIGITS || value[strspn(value, DIGITS)])
		return "Content-Length is not a number";
	request->body = (struct body){ BODY_COUNTED, strtoull(value, NULL, 10) };
	buf_printf(&request->fields, "Content-Length: %" PRIu64 "\r\n", request->body.left);
	return NULL;
}

static const char *read_field(char *line, struct request *request)
{
	const char *name = strsep(&line, ":");
	if (!line || !is_token(name) || has_controls(line, false))
		return "a header is malformed";
	const char *value = text_trim(line);
	bool chunked = strcasecmp(name, "Transfer-Encoding") == 0;
	if (chunked || strcasecmp(name, "Content-Length") == 0)
		return read_framing(chunked, value, request);
	if (text_index(connection_fields, name) < 0 &&
	    text_index(ARGV("Host", "Proxy-Authorization", "TE"), name) < 0)
		buf_printf(&request->fields, "%s: %s\r\n", name, value);
	return NULL;
}

const char *http_parse_request(const char *head, size_t len, struct request *request)
{
	if (len > HTTP_HEAD_LIMIT || memchr(head, '\0', len))
		return "the request is not HTTP/1";
	AUTO_FREE char *text = xstrndup(head, len);
	char *rest = text;
	char *line = next_line(&rest);
	const char *problem = line ? read_request_line(line, request) : "the request is empty";
	request->names_client = !request->method && rest && strcasestr(rest, "Proxy-Authorization:");
	if (problem || !request->method)
		return problem;

	AUTO_FREE char *authority = host_with_port(request->host, request->port == HTTP_PORT ? 0 : request->port);
	buf_printf(&request->fields, "Host: %s\r\n", authority);
	while (!problem && (line = next_line(&rest)))
		problem = read_field(line, request);
	buf_puts(&request->fields, "Connection: close\r\n\r\n");
	if (request->body.state == BODY_ENDLESS)
		request->body.state = BODY_OVER;
	return problem;
}

void request_free(struct request *request)
{
	free(request->host);
	free(request->method);
	free(request->path);
	buf_free(&request->fields);
}

int http_status_of(const char *head, size_t len)
{
	enum { STATUS_DIGITS = 3 };
	AUTO_FREE char *text = xstrndup(head, len);
	const char *space = strchr(text, ' ');
	if (!text_after(text, "HTTP/1.") || strlen(text) != len || !space ||
	    strspn(space + 1, DIGITS) != STATUS_DIGITS)
		return -1;
	return (int)strtol(space, NULL, 10);
}

void http_close_response(const char *head, size_t len, bool with_body, struct buf *out)
{
	AUTO_FREE char *text = xstrndup(head, len);
	char *rest = text;
	for (const char *line; (line = next_line(&rest));) {
		AUTO_FREE char *name = xstrndup(line, strcspn(line, ":"));
		bool of_body =
			text_index(ARGV("Content-Length", "Content-Encoding", "Transfer-Encoding"), name) >= 0;
		if (text_index(connection_fields, name) < 0 && (with_body || !of_body))
			buf_printf(out, "%s\r\n", line);
	}
	buf_printf(out, "%sConnection: close\r\n\r\n", with_body ? "" : "Content-Length: 0\r\n");
}
