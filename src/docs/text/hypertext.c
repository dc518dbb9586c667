/* HTML as the text that a reader would see, less the menus that every page of a site repeats. */
#include <ctype.h>

#include "base/text.h"
#include "docs/html.h"
#include "docs/text/formats.h"

struct page {
	struct chunker *cutter;
	size_t line;
	const char *counted; /* up to here */

	char hidden_by[HTML_NAME_SIZE];
	size_t hidden_depth;
	bool preformatted;
	const char *gap; /* owed before the next word */

	int level; /* of the heading that is open, or 0 */
	size_t heading_line;
	struct buf heading;
	struct buf decoded;
};

static void page_free(struct page *page)
{
	buf_free(&page->heading);
	buf_free(&page->decoded);
}

static bool is_in(const char *name, const char *names)
{
	size_t len = strlen(name);
	for (const char *at = names; (at = strstr(at, name)); at += len)
		if ((at == names || at[-1] == ' ') && (!at[len] || at[len] == ' '))
			return true;
	return false;
}

static void owe_gap(struct page *page, const char *gap)
{
	if (*gap == '\n' ? *page->gap != '\n' || !page->gap[1] : !*page->gap)
		page->gap = gap;
}

static void add_word(struct page *page, const char *word, size_t len)
{
	buf_truncate(&page->decoded, 0);
	html_decode(word, len, &page->decoded);
	if (page->level) {
		/* Generators hang a link to itself on each heading. */
		if (!is_in(page->decoded.data, "# \xc2\xb6 \xc2\xa7 \xe2\x80\x8b \xef\x83\x81")) {
			buf_puts(&page->heading, *page->gap ? " " : "");
			buf_puts(&page->heading, page->decoded.data);
		}
	} else {
		chunker_add(page->cutter, page->gap, page->cutter->text.len ? strlen(page->gap) : 0, page->line);
		chunker_add(page->cutter, page->decoded.data, page->decoded.len, page->line);
	}
	page->gap = "";
}

static void count_lines(struct page *page, const char *up_to)
{
	for (; page->counted < up_to; page->counted++)
		page->line += *page->counted == '\n';
}

static void close_heading(struct page *page)
{
	if (page->level)
		chunker_heading(page->cutter, page->level, buf_text(&page->heading), page->heading_line);
	buf_truncate(&page->heading, 0);
	page->level = 0;
}

static void add_text(struct page *page, const char *at, const char *end)
{
	while (at < end) {
		const char *word = at;
		while (at < end && !isspace((unsigned char)*at))
			at++;
		count_lines(page, word);
		/* A heading that is never closed must not swallow the page. */
		if (page->heading.len > HEADING_LIMIT)
			close_heading(page);
		bool is_blank = at == word;
		at += is_blank;
		if (is_blank && !page->preformatted)
			owe_gap(page, " ");
		else
			add_word(page, word, (size_t)(at - word));
	}
}

static bool is_empty(const struct html_token *tag)
{
	return tag->len && tag->text[tag->len - 1] == '/';
}

static bool is_menu(const struct html_token *tag)
{
	AUTO_FREE char *role = html_attribute(tag, "role");
	return !is_empty(tag) && (is_in(tag->name, "nav svg template button") ||
				  (role && streq(role, "navigation") && is_in(tag->name, "div aside ul")));
}

static void take_tag(struct page *page, const struct html_token *tag)
{
	const char *name = tag->name;
	bool opens = tag->kind == HTML_OPEN;
	if (opens && is_menu(tag)) {
		memcpy(page->hidden_by, name, sizeof(page->hidden_by));
		page->hidden_depth = 1;
	} else if (is_in(name, "title h1 h2 h3 h4 h5 h6")) {
		close_heading(page);
		count_lines(page, tag->text);
		page->heading_line = page->line;
		page->level = !opens ? 0 : *name == 'h' ? name[1] - '0' : 1;
	} else if (is_in(name, "p pre table ul ol dl blockquote section")) {
		page->preformatted = streq(name, "pre") ? opens : page->preformatted;
		owe_gap(page, "\n\n");
	} else if (is_in(name, "br hr div li dt dd tr header footer main article aside summary caption option")) {
		owe_gap(page, "\n");
	} else if (is_in(name, "td th")) {
		owe_gap(page, " ");
	}
}

/* A menu that is never closed must not swallow the page, so it ends where no menu would go on. */
static void pass_over(struct page *page, const struct html_token *tag)
{
	if (streq(tag->name, page->hidden_by) && !is_empty(tag))
		page->hidden_depth += tag->kind == HTML_OPEN ? 1 : -1;
	else if (tag->kind == HTML_OPEN &&
		 is_in(tag->name,
		       streq(page->hidden_by, "button") ? "main article h1 h2 h3 p pre" : "main article h1")) {
		page->hidden_depth = 0;
		take_tag(page, tag);
	}
}

void read_html(struct chunker *cutter, char *text)
{
	AUTO(page) page = { .cutter = cutter, .line = 1, .counted = text, .gap = "" };
	struct html_token token;
	for (const char *at = text; html_next(&at, &token);) {
		if (page.hidden_depth)
			pass_over(&page, &token);
		else if (token.kind == HTML_TEXT)
			add_text(&page, token.text, token.text + token.len);
		else
			take_tag(&page, &token);
	}
	close_heading(&page);
}
