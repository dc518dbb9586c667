/*
 * Lets through what draws on a terminal, and nothing that makes it answer, changes how it reads keys, or reaches
 * past its screen to the title or the clipboard. Pure.
 */
#pragma once

#include "run/escape_parser.h"

/* A zeroed one is at the start. A sequence may be split between calls. */
struct replay_filter {
	struct escape_parser parser;
	bool in_string;
	char character[4]; /* the start of one */
	size_t len;
	bool alternate; /* the screen that full-screen programs draw on is showing */
};

void replay_filter_feed(struct replay_filter *filter, const char *data, size_t len, struct buf *out);
/* Adds what puts the terminal back as a shell expects it. */
void replay_filter_finish(const struct replay_filter *filter, struct buf *out);
