/*
 * Takes out of a command's output what would read the user's clipboard or a title, or set the clipboard. Pure.
 *
 * A sequence is written only once it is whole, and an operating system command (OSC) only once its head shows what
 * it does. So no terminal is ever left where later bytes could complete something else, however many layers of tmux
 * or screen unwrap the output. The rest of a string is passed on, or dropped, as it comes.
 */
#pragma once

#include "run/escape_parser.h"

/* A zeroed one is at the start. Anything may be split between calls. */
struct terminal_filter {
	bool may_copy;
	bool under_screen; /* GNU screen may be what reads the output */

	struct escape_parser parser;
	enum { FILTER_PASSING, FILTER_HOLDING, FILTER_DROPPING, FILTER_BETWEEN_CHUNKS } state;
	struct introducer introducer; /* of the OSC that is held or dropped */
	char head[SEQUENCE_LIMIT + 1];
	size_t head_len;

	/* What the terminal has been sent the start of. */
	enum { OPEN_NOTHING, OPEN_STRING, OPEN_OSC, OPEN_COPY } open;
	bool in_passthrough;    /* a device control string, which tmux or screen may unwrap */
	bool has_doubled;       /* it holds a sequence in tmux's form */
	size_t passthrough_len; /* under screen */
};

void terminal_filter_feed(struct terminal_filter *filter, const char *data, size_t len, struct buf *out);

/* Forgets what is held, and adds the end of an open string, which would swallow the shell's prompt. */
void terminal_filter_finish(struct terminal_filter *filter, struct buf *out);
