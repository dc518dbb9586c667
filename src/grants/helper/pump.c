#include "grants/helper/pump.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/sys/fd.h"

enum { SPLICE_LIMIT = 1 << 20 };

static enum pump_state copy(struct body *body, int from, int to, char *scratch, size_t size)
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

static struct conduit *spare_conduit(struct pump_tools *tools)
{
	for (struct conduit *conduit = tools->conduits; conduit < tools->conduits + FLOW_CONDUITS; conduit++) {
		if (conduit->left)
			continue;
		conduit->open = conduit->open || pipe2(conduit->ends, O_CLOEXEC) == 0;
		return conduit->open ? conduit : NULL;
	}
	return NULL;
}

/* Whether nothing came because of an end or of urgent data is for copy() to find out. An error comes only once. */
static void fill(struct pump *flow, int from, struct conduit *conduit)
{
	ssize_t got = conduit ? splice(from, NULL, conduit->ends[1], NULL, SPLICE_LIMIT, SPLICE_F_NONBLOCK) : 0;
	if (got > 0) {
		conduit->left = (size_t)got;
		flow->conduit = conduit;
	} else if (got < 0 && errno != EAGAIN) {
		flow->state = FLOW_BROKEN;
	}
}

static enum pump_state drain(struct pump *flow, int to)
{
	struct conduit *conduit = flow->conduit;
	ssize_t sent = splice(conduit->ends[0], NULL, to, NULL, conduit->left, SPLICE_F_NONBLOCK);
	if (sent < 0 && errno == EAGAIN)
		return FLOW_BLOCKED;
	if (sent < 0) {
		pump_free(flow);
		return FLOW_ENDED;
	}
	conduit->left -= (size_t)sent;
	if (!conduit->left)
		flow->conduit = NULL;
	return FLOW_MOVED;
}

enum pump_state pump_step(struct pump *flow, int from, int to, struct pump_tools *tools)
{
	if (flow->state < FLOW_ENDED && !flow->conduit && flow->body.state == BODY_ENDLESS)
		fill(flow, from, spare_conduit(tools));
	if (flow->state < FLOW_ENDED)
		flow->state =
			flow->conduit ? drain(flow, to) : copy(&flow->body, from, to, tools->scratch, tools->size);
	return flow->state;
}

void pump_free(struct pump *flow)
{
	struct conduit *conduit = take_ptr(&flow->conduit);
	if (!conduit)
		return;
	close_fd(&conduit->ends[0]);
	close_fd(&conduit->ends[1]);
	*conduit = (struct conduit){ 0 };
}
