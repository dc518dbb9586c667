/* Finds the end of a request's body in a stream, so that nothing after it is passed on. Pure. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum body_state {
	BODY_ENDLESS, /* a tunnel */
	BODY_COUNTED, /* by left */
	BODY_CHUNKS,  /* before a chunk's size */
	BODY_CHUNK_SIZE,
	BODY_CHUNK_DATA,
	BODY_OVER,
	BODY_MALFORMED,
};

struct body {
	enum body_state state;
	uint64_t left;
	const char *due; /* framing that must come before the state applies */
};

/*
 * Advances over data, and returns how much of it belongs to the body. Chunk extensions and trailers count as
 * malformed: servers disagree on where they end.
 */
size_t body_scan(struct body *body, const char *data, size_t len);
