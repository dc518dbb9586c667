/* Where a report goes, and whether it is coloured. */
#pragma once

#include <stdio.h>

#include "base/alloc.h"

struct view {
	FILE *out;
	bool color;
};

enum tint { TINT_PLAIN, TINT_BOLD, TINT_FAINT, TINT_RED, TINT_GREEN, TINT_YELLOW, TINT_MAGENTA, TINT_CYAN };

/* Prints text that is already safe to show. */
void view_put(const struct view *view, enum tint tint, const char *text);

/* Escapes what it prints, newlines too. */
PRINTF_LIKE(3, 4) void view_say(const struct view *view, enum tint tint, const char *format, ...);
void view_end_line(const struct view *view);

/* The columns that escaped text takes. */
int view_width(const char *text);
