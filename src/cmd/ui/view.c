#include "cmd/ui/view.h"

#include <locale.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "base/alloc.h"
#include "base/escape.h"
#include "base/text.h"

void view_puts(const struct view *view, enum style style, const char *text)
{
	static const char *const codes[] = { NULL, "1", "2", "31", "32", "33", "35", "36" };
	if (view->color && style != STYLE_PLAIN)
		fprintf(view->out, "\033[%sm%s\033[m", codes[style], text);
	else
		fputs(text, view->out);
}

void view_printf(const struct view *view, enum style style, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	AUTO_FREE char *safe = escape_text(text);
	view_puts(view, style, safe);
}

void view_end_line(const struct view *view)
{
	fputc('\n', view->out);
}

/* Escaped text is UTF-8, whatever the user's locale; without C.UTF-8, bytes count. */
int view_width(const char *text)
{
	const char *at = text;
	while (*at && !(*at & 0x80))
		at++;
	locale_t utf8 = *at ? newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL) : NULL;
	size_t len = strlen(text);
	if (!utf8)
		return (int)len;

	locale_t before = uselocale(utf8);
	AUTO_FREE wchar_t *wide = xcalloc(len + 1, sizeof(*wide));
	int width = mbstowcs(wide, text, len) == (size_t)-1 ? -1 : wcswidth(wide, len);
	uselocale(before);
	freelocale(utf8);
	return width < 0 ? (int)len : width;
}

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
		view_puts(view, i < count ? STYLE_BOLD : STYLE_PLAIN, cell);
		if (is_last)
			view_end_line(view);
	}
}

char *describe_age(time_t then)
{
	static const struct {
		const char *name;
		time_t seconds;
	} units[] = { { "day", 86400 }, { "hour", 3600 }, { "minute", 60 } };
	for (size_t i = 0; i < ARRAY_LEN(units); i++) {
		long long count = (time(NULL) - then) / units[i].seconds;
		if (count > 0)
			return xasprintf("%lld %s%s ago", count, units[i].name, plural((size_t)count));
	}
	return xstrdup("just now");
}

char *describe_size(uint64_t bytes)
{
	const char *unit = "KMGT";
	double size = (double)bytes / 1024;
	for (; size >= 1000 && unit[1]; unit++)
		size /= 1024;
	return xasprintf("%.*f%c", size < 10, size, *unit);
}
