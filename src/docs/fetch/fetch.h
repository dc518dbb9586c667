/*
 * Brings the files of a source into the staging directory. All of it is hostile: only plain files with plain names
 * are kept.
 */
#pragma once

#include "base/sys/tree.h"
#include "config/policy.h"
#include "docs/limits.h"
#include "docs/staging.h"

struct fetch {
	/* Borrowed. */
	const struct docs_source *source;
	const struct staging *staging;
	struct report *report;
	const char *home;  /* the user's */
	const char *state; /* without links */

	char *subdir; /* relative, and without ".."; "" for all */
	char *task;   /* for the progress line */
	struct cursor pages;
	size_t entries;       /* seen, whether kept or not */
	size_t counted_bytes; /* against DOCS_TOTAL_LIMIT */

	/* The outcome. */
	size_t files;
	size_t bytes;
	size_t left_out;
	char *first_left_out; /* with the reason */
	char *revision;       /* of a repository */
};

int fetch_source(struct fetch *fetch, struct error *err);
void fetch_free(struct fetch *fetch);

/* One for each kind of source. */
int fetch_directory(struct fetch *fetch, struct error *err);
int fetch_repository(struct fetch *fetch, struct error *err);
int fetch_site(struct fetch *fetch, struct error *err);

/* Starts a new count on the progress line. */
void fetch_begin_phase(struct fetch *fetch, const char *verb, const char *unit);

/* Counts an entry of the source, and the bytes that it will take. Fails once a limit is passed. */
int fetch_count(struct fetch *fetch, size_t entries, size_t bytes, struct error *err);

/* Whether a path may be kept. Hidden names are dropped in silence, and the rest by fetch_skip(). */
bool fetch_accepts(struct fetch *fetch, const char *path, size_t size);
void fetch_skip(struct fetch *fetch, const char *path, const char *reason);

/* Stores a file that was accepted. */
int fetch_store(struct fetch *fetch, const char *path, const struct buf *data, struct error *err);
