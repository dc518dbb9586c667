/* Small questions about strings. */
#pragma once

#include <stdbool.h>
#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"

static inline bool streq(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

/* streq() for texts of which either may be NULL. */
bool same_text(const char *a, const char *b);

/* What follows prefix in text, or NULL if text does not start with it. */
const char *text_after(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Cuts white space off both ends, in place. */
char *text_trim(char *text);

/* A copy with the ASCII letters in lower case, for the caller to free. */
char *text_lower(const char *text);

/* The place of word in a NULL-ended list, whatever its letter case, or -1. */
int text_index(const char *const *words, const char *word);

/* Whether a NULL-ended list has word, in the same letter case. */
bool text_is_one_of(const char *word, const char *const *words);

/* "" for one, else "s". */
const char *plural(size_t count);

/* Finds the candidate that a mistyped word most likely meant: set word, offer each, then read best. */
struct suggestion {
	const char *word;
	const char *best; /* NULL while nothing is close */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
