/* Paths as text; nothing here looks at a file system. Results that are not const are the caller's to free. */
#pragma once

#include "base/strv.h"

/* Joins with one slash. Either part may be empty. */
char *path_join(const char *dir, const char *name);

/* Appends a component to a relative path and returns the length to truncate back to. */
size_t path_push(struct buf *path, const char *name);

/* Makes path absolute against base, without ".", "..", doubled or trailing slashes. */
char *path_absolute(const char *base, const char *path);

/* The rest of path below dir: "" for dir itself, NULL if it lies elsewhere. Everything lies below "". */
const char *path_below(const char *path, const char *dir);

static inline bool path_within(const char *path, const char *dir)
{
	return path_below(path, dir) != NULL;
}

bool path_within_any(const char *path, const struct strv *dirs);

/* Whether path lies below dir and is not dir. */
bool path_inside(const char *path, const char *dir);

const char *path_name(const char *path);

/* "/" is its own parent; that of a bare name is "". */
char *path_parent(const char *path);

/* Orders paths so that a directory is directly followed by all that it holds. */
int path_compare(const char *a, const char *b);

/* Writes a leading home as "~". */
char *path_abbreviate(const char *path, const char *home);
