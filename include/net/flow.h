/* One direction of a connection. It holds no bytes: what the receiver cannot take yet stays in the sender's socket.
 */
#pragma once

#include "net/body.h"

enum flow_state {
	FLOW_MOVED,   /* and may have more */
	FLOW_STARVED, /* until the sender is readable */
	FLOW_BLOCKED, /* until the receiver is writable */
	FLOW_ENDED,   /* the end has been passed on, or the receiver is gone */
	FLOW_BROKEN,  /* the sender has failed, which must not look like an end */
};

struct flow {
	enum flow_state state;
	struct body body; /* what follows its end is read and dropped */
};

/* Moves up to size bytes between two sockets that do not block, and returns the new state. */
enum flow_state flow_step(struct flow *flow, int from, int to, char *scratch, size_t size);
