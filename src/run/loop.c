#include "run/loop.h"

#include <errno.h>
#include <unistd.h>

#include "base/sys/clock.h"

void loop_add(struct loop *loop, struct handler handler)
{
	if (!handler.events)
		handler.events = POLLIN;
	vec_push(&loop->handlers, handler);
}

/* Its place stays until the next wait, since a handler may be the caller. */
void loop_remove(struct loop *loop, event_callback *call, const void *data)
{
	vec_each(handler, &loop->handlers)
		if (handler->call == call && handler->data == data)
			handler->call = NULL;
}

static int wanted_fd(const struct handler *handler)
{
	return handler->fd && (!handler->is_enabled || handler->is_enabled(handler->data)) ? *handler->fd : -1;
}

static void dispatch(struct loop *loop, struct handler handler, struct pollfd polled)
{
	/* An earlier handler may have closed the descriptor since the wait. */
	bool is_ready = polled.revents && polled.fd == wanted_fd(&handler);
	bool is_due = !is_ready && handler.due && !clock_timeout(*handler.due);
	if (is_due)
		*handler.due = 0;
	if (is_ready || is_due || (!handler.fd && !handler.due))
		handler.call(handler.data, (struct event){ loop, polled.fd, is_ready ? polled.revents : 0 });
}

static void run_once(struct loop *loop)
{
	size_t count = 0;
	vec_each(handler, &loop->handlers)
		if (handler->call)
			loop->handlers.items[count++] = *handler;
	loop->handlers.len = count;

	AUTO_FREE struct pollfd *polled = xcalloc(count, sizeof(*polled));
	int64_t due = 0;
	for (size_t i = 0; i < count; i++) {
		const struct handler *handler = &loop->handlers.items[i];
		polled[i] = (struct pollfd){ wanted_fd(handler), handler->events };
		due = clock_earlier(due, handler->due ? *handler->due : 0);
	}
	if (TEMP_FAILURE_RETRY(poll(polled, count, clock_timeout(due))) < 0)
		loop_end(loop, fail_errno(loop->err, "cannot wait for the command"));
	for (size_t i = 0; i < count && !loop->has_ended; i++)
		if (loop->handlers.items[i].call)
			dispatch(loop, loop->handlers.items[i], polled[i]);
}

int loop_run(struct loop *loop)
{
	while (!loop->has_ended)
		run_once(loop);
	return loop->result;
}

void loop_end(struct loop *loop, int result)
{
	loop->has_ended = true;
	loop->result = result;
}

void loop_free(struct loop *loop)
{
	free(loop->handlers.items);
}
