/* The URLs of a site, as text. Every result is the caller's to free. */
#pragma once

#include "base/strv.h"

/*
 * What link means on the page at base, which is such a result itself, or NULL for none. The result is
 * normalized: scheme and host in lower case, no default port, query or fragment, no "." or ".." however written,
 * and an escape for just the bytes that need one. NULL unless it is http or https, without a login, and without an
 * escaped slash, a backslash or a control character, which servers read in different ways.
 */
char *url_resolve(const char *base, const char *link);

/* The path of such a result, within it. */
const char *url_path(const char *url);

/* The directory that such a result names, or whose page it is. It ends in a slash. */
char *url_scope(const char *url);

char *url_decode(const char *text);

/*
 * The rules of a robots.txt (RFC 9309) for agentwrap, or else for wget, or else for all crawlers. Each is a
 * plus or a minus, and a pattern.
 */
void robots_read(const char *text, struct strv *rules);
bool robots_allow(const struct strv *rules, const char *path);
