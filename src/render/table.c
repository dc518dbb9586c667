#include "render/table.h"

#include <string.h>
#include <sys/param.h>

void render_table(const struct view *view, const char *columns, const struct strv *cells)
{
	size_t count = strlen(columns);
	AUTO_FREE int *widths = xcalloc(count, sizeof(*widths));
	for (size_t i = 0; i < cells->len; i++)
		widths[i % count] = MAX(widths[i % count], (int)strlen(cells->items[i]));
	for (size_t i = 0; i < cells->len; i++) {
		size_t column = i % count;
		bool is_last = column + 1 == count;
		int width = columns[column] == '>' ? widths[column] : is_last ? 0 : -widths[column];
		AUTO_FREE char *cell = xasprintf("%*s%s", width, cells->items[i], is_last ? "" : "  ");
		view_put(view, i < count ? TINT_BOLD : TINT_PLAIN, cell);
		if (is_last)
			view_end_line(view);
	}
}
