/* Bytes spelled in ASCII: base64, and the %XX of URLs. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

char *base64_encode(const char *data, size_t len);
/* Passes over white space. False if text is not base64. */
bool base64_decode(const char *text, struct buf *out);

/* The byte that a %XX at the start of text stands for, or -1. */
int percent_decode(const char *text);
