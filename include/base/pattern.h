/*
 * rsync-style patterns over project-relative paths. A leading slash anchors at the project's root, a trailing one
 * means directories only, "*", "?" and "[...]" stop at a slash and "**" does not.
 */
#pragma once

#include "base/strv.h"

/*
 * Whether the pattern matches path or a directory above it. Takes time in proportion to the two
 * lengths' product.
 */
bool pattern_covers(const char *pattern, const char *path, bool is_dir);

/* The first of patterns that covers path, or NULL. */
const char *patterns_cover(const struct strv *patterns, const char *path, bool is_dir);

/* A pattern, or a glob, that matches just this text. The caller frees it. */
char *pattern_escape(const char *text);

/* Whether fnmatch() with these flags matches text to any of a NULL-ended list. */
bool text_matches_any(const char *text, const char *const *globs, int flags);
