/* Copies one direction of a connection, without a buffer: what the receiver cannot take stays in the kernel. */
#pragma once

#include <stdbool.h>

#include "grants/proxy/helper/http_body.h"

enum pump_state {
	PUMP_MOVED,       /* and may have more */
	PUMP_WANTS_READ,  /* until the sender is readable */
	PUMP_WANTS_WRITE, /* until the receiver is writable */
	PUMP_ENDED,       /* the end has been passed on, or the receiver is gone */
	PUMP_BROKEN,      /* the sender has failed, which must not look like an end */
};

/* A pipe, through which bytes pass without being copied. A pump keeps it for as long as some are left in it. */
struct splice_pipe {
	bool open;
	int ends[2];
	size_t left;
};

enum { PUMP_PIPES = 8 };

/* What the pumps of one thread share. With no pipe free, or an HTTP body to scan, bytes go through scratch. */
struct pump_buffers {
	char *scratch;
	size_t size;
	struct splice_pipe pipes[PUMP_PIPES];
};

struct pump {
	enum pump_state state;
	struct body body; /* what follows its end is read and dropped */
	struct splice_pipe *pipe;
};

/* Moves some bytes between two sockets that do not block, and returns the new state. SIGPIPE must be ignored. */
enum pump_state pump_step(struct pump *pump, int from, int to, struct pump_buffers *buffers);

/* Closes its pipe, and drops what is left in that. */
void pump_free(struct pump *pump);
