/* The supervisor's event loop. Each part of a run adds handlers for the descriptors and deadlines that it has. */
#pragma once

#include <poll.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

struct event {
	struct loop *loop;
	int fd;
	int revents; /* as poll() gives them; 0 if the call is for a deadline */
};

typedef void event_callback(void *data, struct event event);

/*
 * The loop reads fd and due anew before each wait, so a part switches its handler off by closing the one or zeroing
 * the other. A handler with neither is called after every wake-up, and causes none.
 */
struct handler {
	event_callback *call;
	void *data;
	const int *fd;
	int64_t *due;                         /* as in base/sys/clock.h; the loop zeroes it when it has passed */
	short events;                         /* POLLIN if this is 0 */
	bool (*is_enabled)(const void *data); /* optional: a further condition for waiting on fd */
};

struct loop {
	struct error *err; /* for a handler to fill before it ends the loop with -1 */
	VEC(struct handler) handlers;
	bool has_ended;
	int result;
};

/* Handlers are called in the order of their adding. What they point to must last until they are removed. */
void loop_add(struct loop *loop, struct handler handler);
void loop_remove(struct loop *loop, event_callback *call, const void *data);

/* Runs until a handler calls loop_end(), and returns that result. No other handler is called after that. */
int loop_run(struct loop *loop);
void loop_end(struct loop *loop, int result);
void loop_free(struct loop *loop);
