/* Makes untrusted bytes safe to show. Every result is the caller's to free. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

/* Writes control characters, invisible and direction-changing ones and broken UTF-8 as C escapes. */
char *escape_text(const char *text);

/* The same for file contents, where tabs and newlines are layout. */
void escape_lines(const char *data, size_t len, struct buf *out);

/* A path as git shows one: bare when that is safe and unambiguous, else escaped between double quotes. */
char *escape_path(const char *path);

/* A word that a shell reads back as text. */
char *escape_shell(const char *text);

/* Replaces each byte that is not UTF-8 by U+FFFD. */
char *utf8_repair(const char *text);
void utf8_repair_bytes(const char *data, size_t len, struct buf *out);

/* How much of data is left without a character that has begun at its end. */
size_t utf8_whole_length(const char *data, size_t len);

char *base64_encode(const char *data, size_t len);
/* Passes over white space. False if text is not base64. */
bool base64_decode(const char *text, struct buf *out);

/* The byte that a %XX at the start of text stands for, or -1. */
int percent_decode(const char *text);
