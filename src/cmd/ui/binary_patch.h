/*
 * A file's contents as a git binary patch carries them: a zlib stream in base 85. The blocks are stored, not
 * compressed, so it is written as it is read and needs no library.
 */
#pragma once

#include <stdint.h>
#include <stdio.h>

enum { LITERAL_LINE_BYTES = 52 };

struct binary_patch {
	FILE *out;
	uint32_t low; /* the halves of the Adler-32 sum */
	uint32_t high;
	size_t len;
	unsigned char line[LITERAL_LINE_BYTES];
};

/* Exactly size bytes must be added before the end. */
void binary_patch_begin(struct binary_patch *literal, FILE *out, int64_t size);
void binary_patch_add(struct binary_patch *literal, const void *data, size_t len);
void binary_patch_end(struct binary_patch *literal);
