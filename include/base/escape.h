/* Makes untrusted bytes safe to show. Every result is the caller's to free. */
#pragma once

#include "base/buf.h"

/* Writes control characters, invisible and direction-changing ones and broken UTF-8 as C escapes. */
char *escape_text(const char *text);

/* The same for file contents, where tabs and newlines are layout. */
void escape_lines(const char *data, size_t len, struct buf *out);

/* A path as git shows one: bare when that is safe and unambiguous, else escaped between double quotes. */
char *escape_path(const char *path);

/* A word that a shell reads back as text. */
char *escape_shell(const char *text);
