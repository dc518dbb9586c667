/* A list that owns its strings. Once it is not empty, items ends in NULL and can serve as an argv. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"
#include "base/vec.h"

struct strv {
	char **items;
	size_t len;
	size_t capacity;
};

void strv_add(struct strv *list, const char *text);
void strv_take(struct strv *list, char *text);
void strv_add_all(struct strv *list, const char *const *texts);
void strv_extend(struct strv *list, const struct strv *more);
/* The same for those that list lacks. */
void strv_merge(struct strv *list, const struct strv *more);
void strv_remove(struct strv *list, size_t index);
bool strv_has(const struct strv *list, const char *text);
/* For qsort(), bsearch() and sets. It takes pointers to strings, or to structs whose first member is one. */
int compare_strings(const void *a, const void *b);
void strv_sort(struct strv *list);
/* The same, and leaves each string once. */
void strv_sort_unique(struct strv *list);
/* In a sorted list, how many strings are less than text. */
size_t strv_rank(const struct strv *list, const char *text);
/* In a sorted list, the first string that is not less than text; or NULL. */
const char *strv_ceiling(const struct strv *list, const char *text);
bool strv_has_sorted(const struct strv *list, const char *text);
/* In a sorted list, the first string that starts with dir and a slash; or NULL. */
const char *strv_first_below(const struct strv *list, const char *dir);

/* Adds each field of data. A separator at the very end closes the last field and starts none. */
void strv_split(struct strv *list, const char *data, size_t len, char separator);

/* Adds each run of characters that are not among the blanks. */
void strv_split_words(struct strv *list, const char *text, const char *blanks);

/* Appends every string to out, each followed by the terminator. */
void strv_pack(const struct strv *list, char terminator, struct buf *out);
void strv_free(struct strv *list);

#define ARGV(...) ((const char *const[]){ __VA_ARGS__, NULL })
