#include "serve/mcp/stdio.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/sys/clock.h"
#include "base/sys/fd.h"
#include "base/vec.h"

/* For the calls that are running when the input ends, as they are if a script pipes its requests in. */
enum { GRACE_MILLISECONDS = 3000 };

struct pending_call {
	struct session *session;
	json_t *message;
	json_t *id;
	int cancel; /* an eventfd */
	pthread_t thread;
	atomic_bool over;
};

struct session {
	const struct mcp_server *server;
	int stop;
	int ended; /* an eventfd, which each call adds to */
	pthread_mutex_t output;
	atomic_int failure; /* of a write */
	VEC(struct pending_call *) calls;
	struct buf line; /* of one that is too long, just enough to tell */
};

/*
 * In pieces that a pipe with room takes whole, so that a client which has stopped reading cannot keep us from
 * ending.
 */
static int write_out(const struct session *session, const char *text, size_t len)
{
	for (size_t done = 0; done < len; done += PIPE_BUF) {
		struct pollfd watched[] = { { STDOUT_FILENO, POLLOUT }, { session->stop, POLLIN } };
		if (poll(watched, ARRAY_LEN(watched), -1) > 0 && !watched[0].revents)
			return 0;
		if (write_all(STDOUT_FILENO, text + done, MIN(len - done, PIPE_BUF)) < 0)
			return -1;
	}
	return 0;
}

/* Takes the reply, which may be NULL. */
static void send_reply(struct session *session, json_t *reply)
{
	AUTO_FREE char *text = reply ? json_dumps(reply, JSON_COMPACT) : NULL;
	json_decref(reply);
	if (!text)
		return;
	size_t len = strlen(text);
	text[len] = '\n';
	pthread_mutex_lock(&session->output);
	if (write_out(session, text, len + 1) < 0)
		session->failure = errno;
	pthread_mutex_unlock(&session->output);
}

static void *run_call(void *argument)
{
	struct pending_call *call = argument;
	json_auto_t *reply = mcp_reply(call->session->server, call->message, call->cancel);
	if (!fd_is_ready(call->cancel, 0))
		send_reply(call->session, take_ptr(&reply));
	call->over = true;
	eventfd_write(call->session->ended, 1);
	return NULL;
}

static void pending_call_free(struct pending_call *call)
{
	json_decref(call->message);
	close_fd(&call->cancel);
	free(call);
}

static void join_calls(struct session *session, bool all)
{
	size_t kept = 0;
	eventfd_read(session->ended, &(eventfd_t){ 0 });
	vec_each(call, &session->calls) {
		if (!all && !(*call)->over) {
			session->calls.items[kept++] = *call;
			continue;
		}
		pthread_join((*call)->thread, NULL);
		pending_call_free(*call);
	}
	session->calls.len = kept;
}

static void begin_call(struct session *session, json_t *message, json_t *id)
{
	struct pending_call *call = xcalloc(1, sizeof(*call));
	*call = (struct pending_call){ session, json_incref(message), id, eventfd(0, EFD_CLOEXEC) };
	join_calls(session, false);
	if (session->calls.len < session->server->most_calls && call->cancel >= 0 &&
	    pthread_create(&call->thread, NULL, run_call, call) == 0) {
		vec_push(&session->calls, call);
		return;
	}
	pending_call_free(call);
	send_reply(session,
		   mcp_refuse(id, MCP_INTERNAL_ERROR, "Too many calls are running; wait for one, or cancel it"));
}

/* An id of NULL stands for all. */
static void cancel(const struct session *session, const json_t *id)
{
	vec_each(call, &session->calls)
		if (!id || json_equal((*call)->id, id))
			eventfd_write((*call)->cancel, 1);
}

static void handle_line(struct session *session, const struct buf *line)
{
	const struct mcp_server *server = session->server;
	if (line->len > server->line_limit) {
		AUTO_FREE char *text = xasprintf("The message is longer than %zu KiB", server->line_limit >> 10);
		send_reply(session, mcp_refuse(NULL, MCP_INVALID_REQUEST, text));
		return;
	}
	if (strspn(buf_text(line), " \t\r") == line->len)
		return;
	json_auto_t *message = json_loadb(line->data, line->len, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
	if (!message)
		send_reply(session, mcp_refuse(NULL, MCP_PARSE_ERROR, "Parse error"));
	else if (mcp_cancelled_id(message))
		cancel(session, mcp_cancelled_id(message));
	else if (server->most_calls && (mcp_call_id(message) || json_is_array(message)))
		begin_call(session, message, mcp_call_id(message));
	else
		send_reply(session, mcp_reply(server, message, -1));
}

/* False at the end of the input. */
static bool read_input(struct session *session)
{
	char chunk[65536];
	ssize_t got = read(STDIN_FILENO, chunk, sizeof(chunk));
	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return true;
	if (got <= 0)
		handle_line(session, &session->line);
	for (ssize_t at = 0, len; at < got; at += len + 1) {
		const char *end = memchr(chunk + at, '\n', (size_t)(got - at));
		len = end ? end - (chunk + at) : got - at;
		if (session->line.len <= session->server->line_limit)
			buf_add(&session->line, chunk + at, (size_t)len);
		if (end) {
			handle_line(session, &session->line);
			buf_free(&session->line);
		}
	}
	return got > 0;
}

static void serve_until_end(struct session *session)
{
	enum { INPUT, ENDED, STOP };
	for (int64_t due = 0; !session->failure && (!due || session->calls.len);) {
		struct pollfd watched[] = { [INPUT] = { due ? -1 : STDIN_FILENO, POLLIN },
					    [ENDED] = { session->ended, POLLIN },
					    [STOP] = { session->stop, POLLIN } };
		if (TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), clock_timeout(due))) <= 0 ||
		    watched[STOP].revents)
			return;
		if (watched[ENDED].revents)
			join_calls(session, false);
		if (watched[INPUT].revents && !read_input(session))
			due = clock_milliseconds() + GRACE_MILLISECONDS;
	}
}

int mcp_serve(const struct mcp_server *server, int stop, struct error *err)
{
	AUTO_FD int ended = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (ended < 0)
		return fail_errno(err, "cannot wait for calls");
	struct session session = { server, stop, ended, PTHREAD_MUTEX_INITIALIZER };
	serve_until_end(&session);
	cancel(&session, NULL);
	join_calls(&session, true);
	free(session.calls.items);
	buf_free(&session.line);
	errno = session.failure;
	return errno ? fail_errno(err, "cannot write to standard output") : 0;
}
