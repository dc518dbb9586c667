#include "render/view.h"

#include "base/escape.h"

void view_put(const struct view *view, enum tint tint, const char *text)
{
	static const char *const codes[] = { NULL, "1", "2", "31", "32", "33", "35", "36" };
	if (view->color && tint != TINT_PLAIN)
		fprintf(view->out, "\033[%sm%s\033[m", codes[tint], text);
	else
		fputs(text, view->out);
}

void view_say(const struct view *view, enum tint tint, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	AUTO_FREE char *safe = escape_text(text);
	view_put(view, tint, safe);
}

void view_end_line(const struct view *view)
{
	fputc('\n', view->out);
}
