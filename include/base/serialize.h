/*
 * Serializes a program's settings for another program of the same build. One function lists the fields, and serves
 * for both directions: while packing it only reads them, and while unpacking it fills them in.
 */
#pragma once

#include "base/error.h"
#include "base/strv.h"

struct serializer {
	struct buf bytes;
	size_t offset; /* of the next byte to unpack */
	bool unpacking;
	bool failed; /* the bytes ended too early; from then on each field is unpacked as zero */
};

/* For a field that holds no pointer. */
#define serialize_value(serializer, field) serialize_bytes(serializer, field, sizeof(*(field)))
void serialize_bytes(struct serializer *serializer, void *data, size_t len);

/* The caller owns what is unpacked. A string may be NULL; with a size other than 0 it may hold NULs. */
void serialize_text(struct serializer *serializer, void *pointer_to_string);
void serialize_string(struct serializer *serializer, char **text, size_t size);
void serialize_strv(struct serializer *serializer, struct strv *list);

/* Serializes a vector's length, and when unpacking gives it that many zeroed items. The caller then does each. */
#define serialize_length(serializer, vec) \
	((vec)->items = serialize_items(serializer, (vec)->items, &(vec)->len, sizeof(*(vec)->items)))
void *serialize_items(struct serializer *serializer, void *items, size_t *len, size_t size);

/* A memfd with this version and what has been packed; or -1 with errno set. */
int serializer_save(const struct serializer *serializer);

/* Unpacks such a file into data. Fails unless this version wrote it, and fields() takes exactly what it holds. */
typedef void serialize_fields(struct serializer *serializer, void *data);
int serializer_load(int fd, serialize_fields *fields, void *data, struct error *err);

static inline bool serializer_has_more(const struct serializer *serializer)
{
	return !serializer->failed && serializer->offset < serializer->bytes.len;
}

void serializer_free(struct serializer *serializer);
