/*
 * Lets through what draws on a terminal, and nothing that makes it answer, changes how it reads keys, or reaches
 * past its screen to the title or the clipboard. Pure.
 */
#pragma once

#include "base/buf.h"

/* A zeroed one is at the start. A sequence may be split between calls. */
struct replay_filter {
	enum { IN_TEXT, IN_CHARACTER, IN_SEQUENCE, IN_STRING } within;
	char held[128];
	size_t len;
	bool alternate; /* the screen that full-screen programs draw on is showing */
};

void replay_filter_feed(struct replay_filter *filter, const char *data, size_t len, struct buf *out);
/* Adds what puts the terminal back as a shell expects it. */
void replay_filter_finish(const struct replay_filter *filter, struct buf *out);
