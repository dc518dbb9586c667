#include "net/flow.h"

#include <errno.h>
#include <sys/socket.h>

static enum flow_state move(struct body *body, int from, int to, char *scratch, size_t size)
{
	ssize_t got = recv(from, scratch, size, MSG_PEEK);
	if (got < 0)
		return errno == EAGAIN ? FLOW_STARVED : FLOW_BROKEN;
	if (got == 0) {
		shutdown(to, SHUT_WR);
		return FLOW_ENDED;
	}

	struct body ahead = *body;
	size_t wanted = body_scan(&ahead, scratch, (size_t)got);
	if (ahead.state == BODY_MALFORMED)
		return FLOW_BROKEN;
	ssize_t sent = wanted ? send(to, scratch, wanted, MSG_NOSIGNAL) : got;
	if (sent < 0)
		return errno == EAGAIN ? FLOW_BLOCKED : FLOW_ENDED;
	body_scan(body, scratch, (size_t)sent);
	/* With MSG_TRUNC, TCP drops the bytes without copying them again. */
	return recv(from, scratch, (size_t)sent, MSG_TRUNC) == sent ? FLOW_MOVED : FLOW_BROKEN;
}

enum flow_state flow_step(struct flow *flow, int from, int to, char *scratch, size_t size)
{
	if (flow->state < FLOW_ENDED)
		flow->state = move(&flow->body, from, to, scratch, size);
	return flow->state;
}
