#include "cmd/ui/table.h"

#include <string.h>
#include <sys/param.h>

enum { GAP = 2 };

void render_table(const struct view *view, const char *columns, const struct strv *cells)
{
	size_t count = strlen(columns);
	AUTO_FREE int *widths = xcalloc(count, sizeof(*widths));
	for (size_t i = 0; i < cells->len; i++)
		widths[i % count] = MAX(widths[i % count], view_width(cells->items[i]));
	for (size_t i = 0; i < cells->len; i++) {
		size_t column = i % count;
		bool is_last = column + 1 == count;
		const char *text = cells->items[i];
		int slack = widths[column] - view_width(text);
		int before = columns[column] == '>' ? slack : 0;
		int after = is_last ? 0 : slack - before + GAP;
		AUTO_FREE char *cell = xasprintf("%*s%s%*s", before, "", text, after, "");
		view_put(view, i < count ? TINT_BOLD : TINT_PLAIN, cell);
		if (is_last)
			view_end_line(view);
	}
}
