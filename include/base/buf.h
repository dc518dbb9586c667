/* A growable run of bytes, always followed by a NUL once anything was added. A zeroed one is empty. */
#pragma once

#include <stdbool.h>

#include "base/alloc.h"

struct buf {
	char *data;
	size_t len;
	size_t capacity;
};

void buf_add(struct buf *buf, const void *data, size_t len);
void buf_puts(struct buf *buf, const char *text);
PRINTF_LIKE(2, 3) void buf_printf(struct buf *buf, const char *format, ...);
void buf_truncate(struct buf *buf, size_t len);

bool buf_equal(const struct buf *a, const struct buf *b);

/* Never NULL. */
const char *buf_text(const struct buf *buf);

/* Hands the bytes to the caller and leaves the buffer empty. */
NEVER_NULL char *buf_take(struct buf *buf);
void buf_free(struct buf *buf);
