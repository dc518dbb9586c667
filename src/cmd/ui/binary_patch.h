/*
 * A file's contents as a git binary patch carries them: a zlib stream in base 85. The blocks are stored, not
 * compressed, so it is written as it is read and needs no library.
 */
#pragma once

#include <stdint.h>
#include <stdio.h>

enum { LITERAL_LINE_BYTES = 52 };

struct literal {
	FILE *out;
	uint32_t low; /* the halves of the Adler-32 sum */
	uint32_t high;
	size_t len;
	unsigned char line[LITERAL_LINE_BYTES];
};

/* Exactly size bytes must be added before the end. */
void literal_begin(struct literal *literal, FILE *out, int64_t size);
void literal_add(struct literal *literal, const void *data, size_t len);
void literal_end(struct literal *literal);
