/* Gathers a page's headings and text into parts, each small enough to be one hit of a search. */
#pragma once

#include "base/buf.h"

enum { HEADING_LEVELS = 6, HEADING_LIMIT = 200, PART_LIMIT = 4000 };

struct part {
	const char *above;   /* the headings above its own, each followed by " > " */
	const char *heading; /* or "" */
	int level;           /* of the heading; 0 if the part only goes on from the last */
	size_t line;
	const char *text;
};

/* Set the first two, and zero the rest. */
struct chunker {
	void (*emit)(const struct part *part, void *context);
	void *context;

	char *headings[HEADING_LEVELS];
	int level;
	bool has_new_heading;
	size_t line;
	struct buf text;
};

/* line is where it stands in the file, from 1. */
void chunker_heading(struct chunker *chunker, int level, const char *heading, size_t line);
void chunker_add(struct chunker *chunker, const char *text, size_t len, size_t line);
void chunker_add_line(struct chunker *chunker, const char *text, size_t line);

/* Emits what is left. */
void chunker_flush(struct chunker *chunker);
void chunker_free(struct chunker *chunker);
