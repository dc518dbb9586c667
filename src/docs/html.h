/*
 * Reads HTML with libxml2's parser, whatever its mistakes, and builds no tree. Comments, scripts and styles are
 * dropped, character references are replaced, and each element that starts also ends.
 */
#pragma once

#include <stddef.h>

/* The parser's work for each tag grows with both of these, so they keep its time linear in the size of a page. */
enum { HTML_DEPTH_LIMIT = 256, HTML_NAME_LIMIT = 1000 };

struct html_element {
	const char *name;              /* in lower case */
	const char *const *attributes; /* names and values in turn, or NULL */
	size_t depth;                  /* from 1 */
	size_t line;                   /* from 1 */
};

/* Only start is required. */
struct html_handler {
	void (*start)(void *context, const struct html_element *element);
	void (*end)(void *context, const struct html_element *element);
	void (*text)(void *context, const char *text, size_t len, size_t line); /* at most one line of it */
};

/*
 * Returns -1 if it gave up partway, because elements nest deeper than HTML_DEPTH_LIMIT, or elements, attributes
 * and character references have more than HTML_NAME_LIMIT different names.
 */
int html_parse(const char *html, const struct html_handler *handler, void *context);

/* Its value, or NULL. */
const char *html_attribute(const struct html_element *element, const char *name);
