/* Rows in columns, under a row of headings. */
#pragma once

#include "base/strv.h"
#include "cmd/ui/view.h"

/* columns has a < or a > for each, by the side that it keeps to. The cells must be escaped. */
void render_table(const struct view *view, const char *columns, const struct strv *cells);
