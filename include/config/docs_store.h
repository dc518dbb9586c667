/*
 * Where fetched docs lie. STATE/docs/NAME holds "format", editions, and the link "current" to one of them. An
 * edition never changes once the link has named it, and stays while a run holds a shared flock on its record.
 */
#pragma once

#include "base/error.h"
#include "base/strv.h"

enum { DOCS_FORMAT = 1 };

#define DOCS_CURRENT "current"
#define EDITION_PAGES "pages"
#define EDITION_INDEX "index"
#define EDITION_RECORD "record"

/* The directory of those docs, for the caller to free. */
char *docs_home(const char *state, const char *name);
bool docs_are_fetched(const char *home);

/* Adds the name of all that are, sorted. */
void docs_list_fetched(const char *state, struct strv *names);

/* Fails if a later version wrote them. */
int docs_check_format(const char *home, struct error *err);

/* The path of the current edition, for the caller to free. No update removes it while this process lives. */
char *edition_hold(const char *home, struct error *err);
