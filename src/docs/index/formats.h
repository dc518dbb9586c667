/* The kinds of page. Each reader feeds a chunker in one pass, accepts any bytes, and may overwrite the text. */
#pragma once

#include "docs/index/chunker.h"

typedef void page_reader(struct chunker *chunker, char *text);

page_reader read_markdown;
page_reader read_underlined; /* reST, and plain text, which underlines its headings too */
page_reader read_roff;
page_reader read_html;

/* By a file's name, less any ".gz". NULL if it is no page. */
page_reader *page_reader_for(const char *name);

/* The lines of a text, with a look at the next one. Set rest, and zero the others. */
struct lines {
	char *rest;
	char *line;
	char *next; /* NULL on the last line */
	size_t number;
};

/* Moves to the next line, without its end and the blanks before that. False if there is none. */
bool lines_step(struct lines *lines);
