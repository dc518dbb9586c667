/*
 * A sandbox's history: a file in "history" at the top of the state, since fuse-overlayfs can write to the sandbox's
 * own directory. An event is a run of fields NAME=VALUE that end in NUL, the first "time" and the last "end". A
 * file that has grown too long takes the place of the one before it, so the history is bounded.
 */
#pragma once

#include "state/sandbox.h"

/*
 * Appends an event, from any process. A failure only loses it. kind is a word such as "grant", and text a line for
 * the user. details, which may be NULL, lists further fields. Secrets and the queries of URLs are left out.
 */
void history_add(const struct sandbox *sandbox, const char *kind, const char *text, const char *const *details);

struct history_reader {
	const struct sandbox *sandbox; /* borrowed */
	int file;                      /* -1 at first */
	struct buf unread;
};

NAMED_VEC(history_events, struct strv);

/* Adds the fields of each event that has come since the last call, the oldest first. -1 sets errno. */
int history_read(struct history_reader *reader, struct history_events *events);
void history_reader_free(struct history_reader *reader);
void history_events_free(struct history_events *events);

/* The directory that holds the files of all sandboxes, for the caller to free. */
char *history_directory(const struct sandbox *sandbox);

/* Gives it to the sandbox whose directory this one's is about to become. */
void history_move(const struct sandbox *from, const struct sandbox *to);
void history_remove(const struct sandbox *sandbox);
