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
		return errno == EAGAIN ? PUMP_WANTS_READ : PUMP_BROKEN;
	if (got == 0) {
		shutdown(to, SHUT_WR);
		return PUMP_ENDED;
	}

	struct body ahead = *body;
	size_t wanted = body_scan(&ahead, scratch, (size_t)got);
	if (ahead.state == BODY_MALFORMED)
		return PUMP_BROKEN;
	ssize_t sent = wanted ? send(to, scratch, wanted, MSG_NOSIGNAL) : got;
	if (sent < 0)
		return errno == EAGAIN ? PUMP_WANTS_WRITE : PUMP_ENDED;
	body_scan(body, scratch, (size_t)sent);
	/* With MSG_TRUNC, TCP drops the bytes without copying them again. */
	return recv(from, scratch, (size_t)sent, MSG_TRUNC) == sent ? PUMP_MOVED : PUMP_BROKEN;
}

static struct splice_pipe *spare_pipe(struct pump_buffers *buffers)
{
	for (struct splice_pipe *pipe = buffers->pipes; pipe < buffers->pipes + PUMP_PIPES; pipe++) {
		if (pipe->left)
			continue;
		pipe->open = pipe->open || pipe2(pipe->ends, O_CLOEXEC) == 0;
		return pipe->open ? pipe : NULL;
	}
	return NULL;
}

/* Whether nothing came because of an end or of urgent data is for copy() to find out. An error comes only once. */
static void fill(struct pump *pump, int from, struct splice_pipe *pipe)
{
	ssize_t got = pipe ? splice(from, NULL, pipe->ends[1], NULL, SPLICE_LIMIT, SPLICE_F_NONBLOCK) : 0;
	if (got > 0) {
		pipe->left = (size_t)got;
		pump->pipe = pipe;
	} else if (got < 0 && errno != EAGAIN) {
		pump->state = PUMP_BROKEN;
	}
}

static enum pump_state drain(struct pump *pump, int to)
{
	struct splice_pipe *pipe = pump->pipe;
	ssize_t sent = splice(pipe->ends[0], NULL, to, NULL, pipe->left, SPLICE_F_NONBLOCK);
	if (sent < 0 && errno == EAGAIN)
		return PUMP_WANTS_WRITE;
	if (sent < 0) {
		pump_free(pump);
		return PUMP_ENDED;
	}
	pipe->left -= (size_t)sent;
	if (!pipe->left)
		pump->pipe = NULL;
	return PUMP_MOVED;
}

enum pump_state pump_step(struct pump *pump, int from, int to, struct pump_buffers *buffers)
{
	if (pump->state < PUMP_ENDED && !pump->pipe && pump->body.state == BODY_ENDLESS)
		fill(pump, from, spare_pipe(buffers));
	if (pump->state < PUMP_ENDED)
		pump->state =
			pump->pipe ? drain(pump, to) : copy(&pump->body, from, to, buffers->scratch, buffers->size);
	return pump->state;
}

void pump_free(struct pump *pump)
{
	struct splice_pipe *pipe = take_ptr(&pump->pipe);
	if (!pipe)
		return;
	close_fd(&pipe->ends[0]);
	close_fd(&pipe->ends[1]);
	*pipe = (struct splice_pipe){ 0 };
}
