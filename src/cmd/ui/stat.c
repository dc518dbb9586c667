#include "cmd/ui/stat.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/text.h"

enum { SHORTEST_BAR = 10 };

struct layout {
	int name;
	int count;
	int64_t bar;
	int64_t most; /* changed lines in one file */
};

static char *safe_path(const char *prefix, const char *path, const char *end)
{
	AUTO_FREE char *joined = path_join(prefix, path);
	AUTO_FREE char *whole = xasprintf("%s%s", joined, end);
	return escape_path(whole);
}

static char *name_of(const struct stat_row *row)
{
	const struct change *change = row->change;
	bool was_file = S_ISREG(change->host.mode) || S_ISLNK(change->host.mode);
	char *name = safe_path(row->prefix, change->path, S_ISDIR(change_mode(change)) && !was_file ? "/" : "");
	if (row->renamed) {
		AUTO_FREE char *source = safe_path(row->prefix, change->moved_from, "");
		replace_text(&name, xasprintf("%s => %s", source, name));
	}
	return name;
}

void stat_add(struct stat_rows *rows, const struct change *change, const char *prefix,
	      const struct file_patch *patch, const char *remark)
{
	struct stat_row row = { .change = change,
				.prefix = prefix,
				.renamed = !streq(patch->old.path, patch->new.path),
				.binary = patch->binary,
				.removed = patch->binary ? patch->old.size : (int64_t)patch->hunks.removed,
				.added = patch->binary ? patch->new.size : (int64_t)patch->hunks.added,
				.remark = remark };
	AUTO_FREE char *name = name_of(&row);
	row.width = view_width(name);
	vec_push(rows, row);
}

static struct layout lay_out(const struct stat_rows *rows, int columns)
{
	struct layout layout = { .count = 1 };
	vec_each(row, rows) {
		/* One long name sticks out, rather than push every other line over the edge. */
		if (row->width > layout.name && row->width <= columns * 3 / 4)
			layout.name = row->width;
		if (row->binary)
			layout.count = (int)strlen("Bin");
		else if (row->added + row->removed > layout.most)
			layout.most = row->added + row->removed;
	}
	int digits = snprintf(NULL, 0, "%" PRId64, layout.most);
	layout.count = digits > layout.count ? digits : layout.count;
	layout.bar = columns - layout.name - layout.count - (int)strlen("  |   ");
	layout.bar = layout.bar < SHORTEST_BAR ? SHORTEST_BAR : layout.bar;
	return layout;
}

static void print_bar(const struct view *view, const struct layout *layout, int64_t lines, char sign)
{
	if (!lines)
		return;
	size_t len = (size_t)(layout->most <= layout->bar ? lines : 1 + lines * (layout->bar - 2) / layout->most);
	AUTO_FREE char *bar = xcalloc(len + 1, 1);
	view_puts(view, sign == '+' ? STYLE_GREEN : STYLE_RED, memset(bar, sign, len));
}

static void print_row(const struct view *view, const struct layout *layout, const struct stat_row *row)
{
	AUTO_FREE char *name = name_of(row);
	fprintf(view->out, " %s%*s | ", name, row->width < layout->name ? layout->name - row->width : 0, "");
	if (row->binary) {
		fprintf(view->out, "%*s %" PRId64 " -> %" PRId64 " bytes", layout->count, "Bin", row->removed,
			row->added);
	} else {
		fprintf(view->out, "%*" PRId64 "%s", layout->count, row->added + row->removed,
			row->added || row->removed ? " " : "");
		print_bar(view, layout, row->added, '+');
		print_bar(view, layout, row->removed, '-');
	}
	if (row->remark)
		view_printf(view, STYLE_YELLOW, " (%s)", row->remark);
	view_end_line(view);
}

void stat_print(const struct view *view, const struct stat_rows *rows, int columns)
{
	struct layout layout = lay_out(rows, columns);
	size_t added = 0;
	size_t removed = 0;
	vec_each(row, rows) {
		print_row(view, &layout, row);
		added += row->binary ? 0 : (size_t)row->added;
		removed += row->binary ? 0 : (size_t)row->removed;
	}
	fprintf(view->out, " %zu file%s changed", rows->len, plural(rows->len));
	if (added || !removed)
		fprintf(view->out, ", %zu insertion%s(+)", added, plural(added));
	if (removed || !added)
		fprintf(view->out, ", %zu deletion%s(-)", removed, plural(removed));
	view_end_line(view);
}

void stat_rows_free(struct stat_rows *rows)
{
	free(rows->items);
}
