#include "serve/http.h"

#include <errno.h>

#include "base/sys/fd.h"
#include "base/words.h"
#include "cmd/ui/json.h"
#include "grants/net/connect.h"
#include "run/init/file_rpc.h"
#include "serve/routes.h"

enum { MOST_CONNECTIONS = 512, STACK_SIZE = 2 << 20, HEAD_LIMIT = 64 << 10 };

struct server {
	struct pool *pool;
	const struct auth *auth;
};

static unsigned status_for(int code)
{
	static const int statuses[][2] = {
		{ EINVAL, 400 },       { EISDIR, 400 },  { ENOTDIR, 400 }, { ENXIO, 400 },  { ELOOP, 400 },
		{ ENAMETOOLONG, 400 }, { ETXTBSY, 400 }, { EPERM, 403 },   { EACCES, 403 }, { EROFS, 403 },
		{ ENOENT, 404 },       { EFBIG, 413 },   { EAGAIN, 429 },  { ENOSPC, 507 }, { EDQUOT, 507 },
	};
	for (size_t i = 0; i < ARRAY_LEN(statuses); i++)
		if (statuses[i][0] == code)
			return (unsigned)statuses[i][1];
	return MHD_HTTP_INTERNAL_SERVER_ERROR;
}

/* Takes the response. header may be NULL. */
static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned status,
				     struct MHD_Response *response, const char *header, const char *value)
{
	if (!response)
		return MHD_NO;
	if (header)
		MHD_add_response_header(response, header, value);
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	enum MHD_Result result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static struct MHD_Response *error_response(const char *text)
{
	return respond_json(json_pack("{so}", "error", json_text(text)));
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *text)
{
	return send_response(connection, status, error_response(text),
			     status == MHD_HTTP_UNAUTHORIZED ? MHD_HTTP_HEADER_WWW_AUTHENTICATE : NULL, "Bearer");
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static size_t body_limit(const struct request *request)
{
	return request->route->takes_file ? FILE_RPC_FILE_LIMIT : JSON_BODY_LIMIT;
}

/* Whatever is refused here is refused before a byte of the body is read. */
static enum MHD_Result take_head(const struct server *server, struct request *request, const char *method,
				 const char *url)
{
	struct MHD_Connection *connection = request->connection;
	const char *host = header(connection, MHD_HTTP_HEADER_HOST);
	const char *length = header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
	AUTO(strv) allowed = { 0 };
	AUTO(error) err = { 0 };
	if (!auth_accepts_token(server->auth, header(connection, MHD_HTTP_HEADER_AUTHORIZATION)))
		return refuse(connection, MHD_HTTP_UNAUTHORIZED,
			      "the token is wrong or missing; send it as Authorization: Bearer TOKEN");
	if (!auth_accepts_host(server->auth, host))
		return refuse(
			connection, MHD_HTTP_FORBIDDEN,
			"this server does not go by that Host; use its address, or start it with --server-name");
	if (!auth_accepts_origin(header(connection, MHD_HTTP_HEADER_ORIGIN), host))
		return refuse(connection, MHD_HTTP_FORBIDDEN, "a page of another Origin cannot use this server");
	if (!routes_find(request, method, url, &allowed)) {
		AUTO_FREE char *methods = words_join(&allowed, ", ");
		return !allowed.len ? refuse(connection, MHD_HTTP_NOT_FOUND,
					     "there is no such route; see agentwrap-serving(7)")
				    : send_response(
					      connection, MHD_HTTP_METHOD_NOT_ALLOWED,
					      error_response(
						      "this route does not have that method; see the header Allow"),
					      MHD_HTTP_HEADER_ALLOW, methods);
	}
	if (length && strtoull(length, NULL, 10) > body_limit(request))
		(void)fail_as(&err, EFBIG, "the body is larger than %zu MiB; send it in parts",
			      body_limit(request) >> 20);
	else if (request->route->takes_file)
		request->upload = spool_open(request->pool, &err);
	return err.text ? refuse(connection, status_for(err.code), err.text) : MHD_YES;
}

/*
 * No response can be sent in the middle of a body. One of unstated length gets as much again, and is then cut off.
 */
static enum MHD_Result take_body(struct request *request, const char *data, size_t len)
{
	request->received += len;
	if (request->received > body_limit(request))
		return request->received > 2 * body_limit(request) ? MHD_NO : MHD_YES;
	if (!request->route->takes_file)
		buf_add(&request->body, data, len);
	else if (write_all(request->upload, data, len) < 0)
		close_fd(&request->upload);
	return MHD_YES;
}

static enum MHD_Result answer(struct request *request)
{
	struct MHD_Connection *connection = request->connection;
	AUTO(error) err = { 0 };
	if (request->received > body_limit(request))
		return refuse(connection, status_for(EFBIG), "the body is too large; send it in parts");
	if (request->route->takes_file && request->upload < 0)
		return refuse(connection, status_for(ENOSPC), "the server has no room for the body");
	MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
	struct MHD_Response *response = request->route->respond(request, &err);
	MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)IDLE_SECONDS);
	if (err.text)
		return refuse(connection, status_for(err.code), err.text);
	return send_response(connection, request->status, response, NULL, NULL);
}

/* The library calls this for the head, for each part of the body, and once more at the end. */
static enum MHD_Result handle(void *subject, struct MHD_Connection *connection, const char *url, const char *method,
			      const char *version, const char *data, size_t *len, void **state)
{
	const struct server *server = subject;
	struct request *request = *state;
	if (!request) {
		*state = request = xcalloc(1, sizeof(*request));
		*request = (struct request){ server->pool, connection, .upload = -1, .status = MHD_HTTP_OK };
		return take_head(server, request, method, url);
	}
	size_t taken = *len;
	*len = 0;
	return !request->route ? MHD_NO : taken ? take_body(request, data, taken) : answer(request);
}

static void forget(void *subject, struct MHD_Connection *connection, void **state,
		   enum MHD_RequestTerminationCode why)
{
	AUTO_FREE struct request *request = take_ptr(state);
	if (!request)
		return;
	free(request->id);
	buf_free(&request->body);
	close_fd(&request->upload);
}

static int listen_at(struct auth *auth, struct error *err)
{
	union socket_address address = socket_address(&auth->address, auth->port);
	socklen_t size = sizeof(address);
	AUTO_FD int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, &address.any, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, &address.any, &size) < 0) {
		error_set_errno(err, "cannot listen on port %u of %s", auth->port, auth->host);
		return fail_advice(err, "give --serve another; --serve=0 takes any free port");
	}
	auth->port = ntohs(address.any.sa_family == AF_INET ? address.four.sin_port : address.six.sin6_port);
	return take_fd(&fd);
}

static void announce(const struct pool *pool, const struct auth *auth, const char *token)
{
	const struct context *context = pool->context;
	AUTO_FREE char *authority = host_with_port(auth->host, auth->port);
	AUTO_FREE char *url = xasprintf("http://%s", authority);
	if (context->policy->json) {
		json_print(&context->view, json_pack("{ss ss?}", "url", url, "token", token));
		fflush(context->view.out);
	} else if (token) {
		report_warning(context->report, "serving on %s with " TOKEN_VARIABLE "=%s", url, token);
	} else {
		report_note(context->report, "serving on %s", url);
	}
	if (!pool->max_policy.settings.memory || !pool->max_policy.settings.cpus)
		report_note(context->report,
			    "there is no limit on %s, for want of a cgroup; see agentwrap-serving(7)",
			    pool->max_policy.settings.memory ? "processors" : "memory or processors");
}

int http_serve(struct pool *pool, struct auth *auth, int stop, struct error *err)
{
	struct server server = { pool, auth };
	AUTO_FREE char *token = auth->has_token ? NULL : auth_make_token(auth, err);
	AUTO_FD int listener = auth->has_token ? listen_at(auth, err) : -1;
	if (listener < 0)
		return -1;
	struct MHD_Daemon *daemon = MHD_start_daemon(
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, handle,
		&server, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_NOTIFY_COMPLETED, forget, NULL,
		MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
		(unsigned)IDLE_SECONDS, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEAD_LIMIT,
		MHD_OPTION_THREAD_STACK_SIZE, (size_t)STACK_SIZE, MHD_OPTION_END);
	if (!daemon)
		return fail_errno(err, "cannot start the HTTP server");
	take_fd(&listener);
	announce(pool, auth, token);
	fd_is_ready(stop, -1);
	MHD_stop_daemon(daemon);
	return 0;
}
