#include "net/flow.h"

#include <errno.h>
#include <sys/socket.h>

static enum flow_state move(int from, int to, char *scratch, size_t size)
{
	ssize_t got = recv(from, scratch, size, MSG_PEEK);
	if (got < 0)
		return errno == EAGAIN ? FLOW_STARVED : FLOW_BROKEN;
	if (got == 0) {
		shutdown(to, SHUT_WR);
		return FLOW_ENDED;
	}
	ssize_t sent = send(to, scratch, (size_t)got, MSG_NOSIGNAL);
	if (sent < 0)
		return errno == EAGAIN ? FLOW_BLOCKED : FLOW_ENDED;
	/* With MSG_TRUNC, TCP drops the bytes without copying them again. */
	return recv(from, scratch, (size_t)sent, MSG_TRUNC) == sent ? FLOW_MOVED : FLOW_BROKEN;
}

enum flow_state flow_step(struct flow *flow, int from, int to, char *scratch, size_t size)
{
	if (flow->state < FLOW_ENDED)
		flow->state = move(from, to, scratch, size);
	return flow->state;
}
