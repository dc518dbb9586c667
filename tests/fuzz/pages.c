/* What --update-docs fetches: a page of each kind, the links in it, and a robots.txt. */
#include "docs/fetch/url.h"
#include "docs/html.h"
#include "docs/index/formats.h"
#include "fuzz.h"

#define BASE "https://example.org/docs/page.html"

static void check_part(const struct part *part, void *context)
{
	const size_t *lines = context;
	assert(strlen(part->text) <= PART_LIMIT && strlen(part->heading) <= HEADING_LIMIT);
	assert(part->level >= 0 && part->level <= HEADING_LEVELS && (part->level ? *part->heading : *part->text));
	assert(part->line >= 1 && part->line <= *lines);
	assert(!*part->above || text_ends_with(part->above, " > "));
}

static void try_reader(page_reader *read_page, const char *text)
{
	size_t lines = 1;
	for (const char *at = text; *at; at++)
		lines += *at == '\n';
	AUTO_FREE char *copy = xstrdup(text);
	AUTO(chunker) chunker = { check_part, &lines };
	read_page(&chunker, copy);
	chunker_flush(&chunker);
}

/* Few inputs are long enough to need splitting, so some are repeated until they are. */
static void try_readers(const char *text)
{
	enum { ONE_IN = 32 };
	AUTO(buf) page = { 0 };
	do
		buf_puts(&page, text);
	while (strlen(text) % ONE_IN == 1 && page.len <= PART_LIMIT + HEADING_LIMIT);
	try_reader(read_markdown, page.data);
	try_reader(read_underlined, page.data);
	try_reader(read_roff, page.data);
	try_reader(read_html, page.data);
}

/* A URL is normalized, so that a comparison of prefixes keeps the crawl within its scope. */
static void try_link(const char *link)
{
	AUTO_FREE char *url = url_resolve(BASE, link);
	if (!url)
		return;
	AUTO_FREE char *again = url_resolve(NULL, url);
	AUTO_FREE char *scope = url_scope(url);
	AUTO_FREE char *path = url_decode(url_path(url));
	assert(same_text(url, again) && consists_of(url, ALPHANUMERIC "-._~/!$&'()*+,=:@%[]"));
	assert(text_ends_with(scope, "/") && (text_after(url, scope) || text_after(scope, url)));
	if (!streq(path, "/") && text_ends_with(path, "/"))
		path[strlen(path) - 1] = '\0';
	assert(is_plain_path(path));
}

static void check_start(void *context, const struct html_element *element)
{
	size_t *depth = context;
	assert(element->depth == ++*depth && *depth <= HTML_DEPTH_LIMIT);
	const char *link = html_attribute(element, "href");
	if (link)
		try_link(link);
}

static void check_end(void *context, const struct html_element *element)
{
	size_t *depth = context;
	assert(*depth && element->depth == (*depth)--);
}

static void try_tags(const char *text)
{
	size_t depth = 0;
	html_parse(text, &(struct html_handler){ check_start, check_end }, &depth);
}

static void try_robots(const char *text)
{
	AUTO(strv) rules = { 0 };
	bool forbids = false;
	robots_read(text, &rules);
	vec_each(rule, &rules) {
		assert(**rule == '+' || **rule == '-');
		forbids |= **rule == '-';
	}
	assert(robots_allow(&rules, url_path(BASE)) || forbids);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	AUTO_FREE char *text = input_text(data, len);
	try_readers(text);
	try_tags(text);
	try_link(text);
	try_robots(text);
	return 0;
}
