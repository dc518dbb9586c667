#include "grants/proxy/helper/ipc.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/strv.h"
#include "base/sys/fd.h"
#include "grants/net/address.h"

/* A question is these, each followed by a NUL. A tunnel has only the first. */
enum { AUTHORITY, METHOD, PATH, MINOR_VERSION, PARTS };
enum { QUESTION_LIMIT = 2 * HTTP_HEAD_LIMIT, ANSWER_LIMIT = 2048 };

struct answer {
	enum http_status status;
	bool with_login;
	char reason[ANSWER_LIMIT];
};

void verdict_refuse(struct verdict *verdict, enum http_status status, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	replace_text(&verdict->reason, xvasprintf(format, args));
	va_end(args);
	verdict->status = status;
	close_fd(&verdict->server);
}

void verdict_free(struct verdict *verdict)
{
	free(verdict->reason);
	close_fd(&verdict->server);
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

/* Returns the socket on which the answer comes. */
static int ask(int channel, const struct request *request)
{
	AUTO(strv) parts = { 0 };
	strv_take(&parts, host_with_port(request->host, request->port));
	if (request->method)
		strv_add_all(&parts, ARGV(request->method, request->path, request->old ? "0" : "1"));
	AUTO(buf) question = { 0 };
	strv_pack(&parts, '\0', &question);

	int pair[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -1;
	AUTO_FD int ours = pair[0];
	AUTO_FD int theirs = pair[1];
	return packet_send(channel, question.data, question.len, &theirs, 1) < 0 ? -1 : take_fd(&ours);
}

void connector_request_run(int channel, const struct request *request, struct verdict *verdict)
{
	struct answer answer = { 0 };
	int fds[PACKET_MAX_FDS];
	AUTO_FD int socket = ask(channel, request);
	if (socket < 0 || packet_receive(socket, &answer, sizeof(answer), fds) <= 0 ||
	    (answer.status == HTTP_OK && fds[0] < 0))
		verdict_refuse(verdict, HTTP_BAD_GATEWAY,
			       "the proxy is out of room; open fewer connections at once");
	else if (answer.status != HTTP_OK)
		verdict_refuse(verdict, answer.status, "%s", answer.reason);
	else
		*verdict = (struct verdict){ HTTP_OK, .server = fds[0], answer.with_login };
}

static bool read_question(const char *question, size_t len, struct request *request)
{
	AUTO(strv) parts = { 0 };
	strv_split(&parts, question, len, '\0');
	if (parts.len != 1 && parts.len != PARTS)
		return false;
	request->host = host_split(parts.items[AUTHORITY], strlen(parts.items[AUTHORITY]), &request->port);
	if (parts.len == PARTS) {
		request->method = xstrdup(parts.items[METHOD]);
		request->path = xstrdup(parts.items[PATH]);
		request->old = *parts.items[MINOR_VERSION] == '0';
	}
	return request->host && request->port &&
	       (!request->method || http_can_forward(request->method, request->path));
}

int connector_request_receive(int channel, struct request *request)
{
	char question[QUESTION_LIMIT];
	AUTO_FD int socket = -1;
	ssize_t len = 1;
	/* Where no descriptor is free the socket is lost, which tells the porter. */
	while (len > 0 && socket < 0)
		len = packet_receive_one(channel, question, sizeof(question), &socket);
	return len > 0 && read_question(question, (size_t)len, request) ? take_fd(&socket) : -1;
}

void connector_request_answer(int socket, const struct verdict *verdict)
{
	struct answer answer;
	memset(&answer, 0, sizeof(answer)); /* the padding too, which goes to the porter */
	answer.status = verdict->status;
	answer.with_login = verdict->with_login;
	snprintf(answer.reason, sizeof(answer.reason), "%s", verdict->reason ? verdict->reason : "");
	packet_send(socket, &answer, sizeof(answer), &verdict->server, verdict->server >= 0);
}
