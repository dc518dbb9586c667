/*
 * A file's contents as a git binary patch carries them: a zlib stream in base 85. It is written as it is read, so a
 * file of any size takes the same memory.
 */
#pragma once

#include <stdint.h>
#include <stdio.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/error.h"

enum { BINARY_PATCH_LINE_BYTES = 52 };

struct binary_patch {
	FILE *out;
	void *zlib; /* the loaded library */
	z_stream stream;
	unsigned char line[BINARY_PATCH_LINE_BYTES];
};

/* Exactly size bytes must be added before the end. */
int binary_patch_begin(struct binary_patch *patch, FILE *out, int64_t size, struct error *err);
void binary_patch_add(struct binary_patch *patch, const void *data, unsigned len);
void binary_patch_end(struct binary_patch *patch);
void binary_patch_free(struct binary_patch *patch);
