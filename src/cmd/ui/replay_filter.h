/*
 * Lets through what draws on a terminal, and nothing that makes it answer, changes how it reads keys, or reaches
 * past its screen to the title or the clipboard. Pure.
 */
#pragma once

#include "base/buf.h"

/* A zeroed one is at the start. A sequence may be split between calls. */
struct replay_filter {
	enum { PLAYBACK_TEXT, PLAYBACK_CHARACTER, PLAYBACK_SEQUENCE, PLAYBACK_STRING } within;
	char held[128];
	size_t len;
	bool alternate; /* the screen that full-screen programs draw on is showing */
};

void replay_filter_filter(struct replay_filter *playback, const char *data, size_t len, struct buf *out);
/* Adds what puts the terminal back as a shell expects it. */
void replay_filter_finish(const struct replay_filter *playback, struct buf *out);
