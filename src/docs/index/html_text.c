/* HTML as the text that a reader would see, less the menus that every page of a site repeats. */
#include <ctype.h>

#include "base/strv.h"
#include "base/text.h"
#include "docs/html.h"
#include "docs/index/formats.h"

struct page {
	struct chunker *chunker;

	size_t menu_depth; /* of the menu that is being skipped, or 0 */
	bool menu_is_button;
	bool preformatted;
	const char *gap; /* the white space to put before the next word */

	int level; /* of the heading that is open, or 0 */
	size_t heading_line;
	struct buf heading;
};

static void widen_gap(struct page *page, const char *gap)
{
	if (*gap == '\n' ? *page->gap != '\n' || !page->gap[1] : !*page->gap)
		page->gap = gap;
}

/* Generators put a link in each heading that points to the heading itself, with one of these as its text. */
static bool is_permalink(const char *word, size_t len)
{
	AUTO_FREE char *copy = xstrndup(word, len);
	return text_is_one_of(copy, ARGV("#", "\xc2\xb6", "\xc2\xa7", "\xe2\x80\x8b", "\xef\x83\x81"));
}

static void add_word(struct page *page, const char *word, size_t len, size_t line)
{
	if (!page->level) {
		chunker_add(page->chunker, page->gap, page->chunker->text.len ? strlen(page->gap) : 0, line);
		chunker_add(page->chunker, word, len, line);
	} else if (!is_permalink(word, len)) {
		buf_puts(&page->heading, *page->gap ? " " : "");
		buf_add(&page->heading, word, len);
	}
	page->gap = "";
}

static void close_heading(struct page *page)
{
	if (page->level)
		chunker_heading(page->chunker, page->level, buf_text(&page->heading), page->heading_line);
	buf_truncate(&page->heading, 0);
	page->level = 0;
}

static void on_text(void *context, const char *at, size_t len, size_t line)
{
	struct page *page = context;
	for (const char *end = at + len; !page->menu_depth && at < end;) {
		const char *word = at;
		while (at < end && !isspace((unsigned char)*at))
			at++;
		/* A heading that is never closed must not swallow the page. */
		if (page->heading.len > HEADING_LIMIT)
			close_heading(page);
		bool is_blank = at == word;
		at += is_blank;
		if (is_blank && !page->preformatted)
			widen_gap(page, " ");
		else
			add_word(page, word, (size_t)(at - word), line);
	}
}

static void lay_out(struct page *page, const struct html_element *element, bool starts)
{
	const char *name = element->name;
	if (text_is_one_of(name, ARGV("title", "h1", "h2", "h3", "h4", "h5", "h6"))) {
		close_heading(page);
		page->heading_line = element->line;
		page->level = !starts ? 0 : *name == 'h' ? name[1] - '0' : 1;
	} else if (text_is_one_of(name, ARGV("p", "pre", "table", "ul", "ol", "dl", "blockquote", "section"))) {
		page->preformatted = streq(name, "pre") ? starts : page->preformatted;
		widen_gap(page, "\n\n");
	} else if (text_is_one_of(name, ARGV("br", "hr", "div", "li", "dt", "dd", "tr", "header", "footer", "main",
					     "article", "aside", "summary", "caption", "option"))) {
		widen_gap(page, "\n");
	} else if (text_is_one_of(name, ARGV("td", "th"))) {
		widen_gap(page, " ");
	}
}

static bool is_menu(const struct html_element *element)
{
	return text_is_one_of(element->name, ARGV("nav", "svg", "template", "button")) ||
	       (same_text(html_attribute(element, "role"), "navigation") &&
		text_is_one_of(element->name, ARGV("div", "aside", "ul")));
}

static void on_start(void *context, const struct html_element *element)
{
	struct page *page = context;
	/* A menu that is never closed must not swallow the page, so an element that no menu holds ends it. */
	if (page->menu_depth && !text_is_one_of(element->name, ARGV("main", "article", "h1")) &&
	    !(page->menu_is_button && text_is_one_of(element->name, ARGV("h2", "h3", "p", "pre"))))
		return;
	page->menu_depth = is_menu(element) ? element->depth : 0;
	page->menu_is_button = streq(element->name, "button");
	if (!page->menu_depth)
		lay_out(page, element, true);
}

static void on_end(void *context, const struct html_element *element)
{
	struct page *page = context;
	if (!page->menu_depth)
		lay_out(page, element, false);
	else if (element->depth <= page->menu_depth)
		page->menu_depth = 0;
}

/* A page that passes the parser's limits is indexed up to that point. */
void read_html(struct chunker *chunker, char *text)
{
	struct page page = { .chunker = chunker, .gap = "" };
	html_parse(text, &(struct html_handler){ on_start, on_end, on_text }, &page);
	close_heading(&page);
	buf_free(&page.heading);
}
