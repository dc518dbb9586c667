/* Prints text and tables for a person: escaped, and coloured where that is wanted. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <time.h>

#include "base/strv.h"

struct view {
	FILE *out;
	bool color;
};

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_FAINT,
	STYLE_RED,
	STYLE_GREEN,
	STYLE_YELLOW,
	STYLE_MAGENTA,
	STYLE_CYAN
};

/* Prints text that is already safe to show. */
void view_puts(const struct view *view, enum style style, const char *text);

/* Escapes what it prints, newlines too. */
PRINTF_LIKE(3, 4) void view_printf(const struct view *view, enum style style, const char *format, ...);
void view_end_line(const struct view *view);

/* The columns that escaped text takes. */
int view_width(const char *text);

/* Prints rows under a row of headings. columns has a < or a > for each, by the side that it keeps to. The cells
 * must be escaped. */
void render_table(const struct view *view, const char *columns, const struct strv *cells);

/* Ages and sizes as people read them. The caller frees the results. */
char *describe_age(time_t then);
char *describe_size(uint64_t bytes);
