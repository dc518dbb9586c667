/* Command lines as people write them in a file, and templates. No shell is involved. */
#pragma once

#include "base/strv.h"

/* Adds the words of text. Blanks part them, except between single or double quotes. False if one is left open. */
bool words_split(struct strv *words, const char *text);

/* Replaces each mark by its value, in one pass. pairs holds a mark, its value, and so on. The caller frees it. */
char *words_fill(const char *text, const char *const *pairs);

/* The strings with a separator between each two. The caller frees it. */
char *words_join(const struct strv *words, const char *separator);

/* A line that a shell reads back as these words. The caller frees it. */
char *words_quote(const struct strv *words);
