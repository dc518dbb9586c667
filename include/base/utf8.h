/* Bytes that ought to be UTF-8, whatever the locale. */
#pragma once

#include <stdint.h>

#include "base/buf.h"

/* The length of the character at text, or 0 if it is not well formed. */
size_t utf8_decode(const char *text, size_t available, uint32_t *code);

/* Replaces each byte that is not UTF-8 by U+FFFD. */
char *utf8_repair(const char *text);
void utf8_repair_bytes(const char *data, size_t len, struct buf *out);

/* How much of data is left without a character that has begun at its end. */
size_t utf8_whole_length(const char *data, size_t len);

/* The length of the byte order mark that text starts with, or 0. */
size_t utf8_mark_length(const char *text);
