/*
 * Where fetched docs lie. STATE/docs/NAME holds "format", a directory edition-XXXXXX for each version, and the link
 * "current" to one of them. A version never changes once the link has named it, and stays while a run holds a
 * shared flock on its record.
 */
#pragma once

#include "base/error.h"
#include "base/strv.h"

enum { DOCS_FORMAT = 1 };

#define DOCS_CURRENT "current"
#define DOCS_PAGES "pages"
#define DOCS_INDEX "index"
#define DOCS_RECORD "record"

/* The directory of those docs, for the caller to free. */
char *docs_path(const char *state, const char *name);
bool docs_are_fetched(const char *docs);

/* Adds the name of all that are, sorted. */
void docs_list_fetched(const char *state, struct strv *names);

/* Fails if a later version wrote them. */
int docs_check_format(const char *docs, struct error *err);

/* The path of the current version, for the caller to free. No update removes it while this process lives. */
char *docs_hold_current(const char *docs, struct error *err);
