#include "docs/index/formats.h"

#include <ctype.h>

#include "base/strv.h"
#include "base/text.h"

/* As in ls.1 or printf.3p, but not in libc.so.6 or 1.2.3. */
static bool has_section(const char *name, const char *dot)
{
	if (dot[1] < '1' || dot[1] > '9' || strstr(name, ".so."))
		return false;
	for (const char *at = dot + 2; *at; at++)
		if (!isalpha((unsigned char)*at))
			return false;
	return strspn(name, "v0123456789.") <= (size_t)(dot - name);
}

page_reader *page_reader_for(const char *name)
{
	const char *dot = strrchr(name, '.');
	if (!dot || text_after(name, "README.Debian") ||
	    text_index(ARGV("rst", "rest", "txt", "text", "adoc", "asciidoc", "org", "pod"), dot + 1) >= 0)
		return read_underlined;
	if (text_index(ARGV("md", "markdown", "mdx"), dot + 1) >= 0)
		return read_markdown;
	if (text_index(ARGV("html", "htm", "xhtml"), dot + 1) >= 0)
		return read_html;
	return text_index(ARGV("man", "mdoc"), dot + 1) >= 0 || has_section(name, dot) ? read_roff : NULL;
}

static char *take_line(char **rest)
{
	if (!*rest || !**rest)
		return NULL;
	char *line = *rest;
	char *end = strchrnul(line, '\n');
	*rest = *end ? end + 1 : end;
	while (end > line && isspace((unsigned char)end[-1]))
		end--;
	*end = '\0';
	return line;
}

bool lines_step(struct lines *lines)
{
	lines->line = lines->number++ ? lines->next : take_line(&lines->rest);
	lines->next = take_line(&lines->rest);
	return lines->line != NULL;
}
