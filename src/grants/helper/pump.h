/* One direction of a connection. What the receiver has no room for stays in the kernel, so a flow has no buffer. */
#pragma once

#include <stdbool.h>

#include "grants/proxy/helper/http_body.h"

enum pump_state {
	FLOW_MOVED,   /* and may have more */
	FLOW_STARVED, /* until the sender is readable */
	FLOW_BLOCKED, /* until the receiver is writable */
	FLOW_ENDED,   /* the end has been passed on, or the receiver is gone */
	FLOW_BROKEN,  /* the sender has failed, which must not look like an end */
};

/* A pipe, through which bytes pass without being copied. A flow keeps it for as long as some are left in it. */
struct conduit {
	bool open;
	int ends[2];
	size_t left;
};

enum { FLOW_CONDUITS = 8 };

/* What the flows of one thread share. With no conduit free, or a body to follow, bytes go through scratch. */
struct pump_tools {
	char *scratch;
	size_t size;
	struct conduit conduits[FLOW_CONDUITS];
};

struct pump {
	enum pump_state state;
	struct body body; /* what follows its end is read and dropped */
	struct conduit *conduit;
};

/* Moves some bytes between two sockets that do not block, and returns the new state. SIGPIPE must be ignored. */
enum pump_state pump_step(struct pump *flow, int from, int to, struct pump_tools *tools);

/* Gives up the conduit, with what is left in it. */
void pump_free(struct pump *flow);
