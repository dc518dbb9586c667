/*
 * Splits HTML into text and tags, in one pass and whatever its mistakes. Comments, scripts and styles
 * are dropped.
 */
#pragma once

#include "base/buf.h"

enum { HTML_NAME_SIZE = 16 };
enum html_kind { HTML_TEXT, HTML_OPEN, HTML_CLOSE };

struct html_token {
	enum html_kind kind;
	char name[HTML_NAME_SIZE]; /* of a tag, in lower case; cut short if it is none that matters */
	const char *text;          /* as written; for a tag, its attributes */
	size_t len;
};

/* Moves *at past the next token. False at the end of the string. */
bool html_next(const char **at, struct html_token *token);

/* Appends text with its character references replaced. */
void html_decode(const char *text, size_t len, struct buf *out);

/* The value of an attribute, for the caller to free; or NULL. */
char *html_attribute(const struct html_token *tag, const char *name);
