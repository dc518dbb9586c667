/*
 * Carries a program's settings to another program of the same build. One function lists the fields, and serves for
 * both directions: while packing it only reads them, and while unpacking it fills them in.
 */
#pragma once

#include <stdbool.h>

#include "base/strv.h"

struct codec {
	struct buf bytes;
	size_t offset; /* of the next byte to unpack */
	bool unpacking;
	bool failed; /* the bytes ended too early; from then on each field is unpacked as zero */
};

/* For a field that holds no pointer. */
#define codec_value(codec, field) codec_bytes(codec, field, sizeof(*(field)))
void codec_bytes(struct codec *codec, void *data, size_t len);

/* The caller owns what is unpacked. A string may be NULL; with a size other than 0 it may hold NULs. */
void codec_string(struct codec *codec, char **text, size_t size);
void codec_strv(struct codec *codec, struct strv *list);

/* Carries a vector's length, and when unpacking gives it that many zeroed items. The caller then carries each. */
#define codec_length(codec, vec) \
	((vec)->items = codec_items(codec, (vec)->items, &(vec)->len, sizeof(*(vec)->items)))
void *codec_items(struct codec *codec, void *items, size_t *len, size_t size);

void codec_free(struct codec *codec);
