#include "docs/fetch/url.h"
#include "docs/html.h"
#include "docs/index/formats.h"
#include "unit.h"

static const char *const links[][2] = {
	{ "c.html", "https://x.org/a/c.html" },
	{ " ../c/./d/..#top", "https://x.org/c/" },
	{ "?page=2", "https://x.org/a/b.html" },
	{ "/../..", "https://x.org/" },
	{ "%2e%2E/c", "https://x.org/c" },
	{ "..;/c", "https://x.org/a/..%3B/c" },
	{ "%7e %c3%a9\xc3\xa9%", "https://x.org/a/~%20%C3%A9%C3%A9%25" },
	{ "//Y.org:443", "https://y.org/" },
	{ "HTTP://x.org:443//a", "http://x.org:443/a" },
	{ "https://x.org@y.org/", NULL },
	{ "https://x.org\\.y.org/", NULL },
	{ "https://", NULL },
	{ "..%2fc", NULL },
	{ "..%5cc", NULL },
	{ "c%00", NULL },
	{ "c\nd", NULL },
	{ "file:///etc/passwd", NULL },
	{ "mailto:me@x.org", NULL },
	{ "ftp://x.org/a/", NULL },
	{ "https://@x.org/a/", NULL },
	{ "https://x.org:99999/", NULL },
	{ "https://x.org:0443/", "https://x.org/" },
	{ "//[::1]:8080", "https://[::1]:8080/" },
	{ "./c:d", "https://x.org/a/c:d" },
};

TEST_EACH(a_link_is_normalized_or_refused, links)
{
	assert_made(url_resolve("https://x.org/a/b.html", links[row][0]), links[row][1]);
}

TEST(a_scope_is_a_directory)
{
	assert_made(url_scope("http://x.org/"), "http://x.org/");
	assert_made(url_scope("http://x.org/3.12"), "http://x.org/3.12/");
	assert_made(url_scope("http://x.org/a/index.html"), "http://x.org/a/");
}

TEST(the_longest_rule_for_all_robots_counts)
{
	AUTO(strv) rules = { 0 };
	robots_read("User-agent: other\nDisallow: /\n\nUser-agent: *\r\nUser-agent: more\nDisallow: /a # why\n"
		    "Allow: /a/b\nDisallow: /*.txt$\nDisallow:\nUser-agent: last\nDisallow: /c\n",
		    &rules);
	ck_assert(robots_allow(&rules, "/c") && robots_allow(&rules, "/a/b/c") &&
		  robots_allow(&rules, "/c.txt.html"));
	ck_assert(!robots_allow(&rules, "/a/c") && !robots_allow(&rules, "/c/d.txt"));
}

TEST(a_rule_for_robots_holds_however_its_path_is_spelled)
{
	AUTO(strv) rules = { 0 };
	robots_read(
		"User-agent: *\nDisallow: /%7Eme\nDisallow: /caf\xc3\xa9\nDisallow: /%e2%82%ac$\nDisallow: /[a]\n",
		&rules);
	for (const char *const *link = ARGV("/~me/", "/caf\xc3\xa9", "/\xe2\x82\xac", "/[a]"); *link; link++) {
		AUTO_FREE char *url = url_resolve("https://example.org/", *link);
		ck_assert_msg(!robots_allow(&rules, url_path(url)), "%s is allowed", url);
	}
	ck_assert(robots_allow(&rules, "/a"));
}

static const struct {
	const char *text;
	bool allows;
} robots_files[] = {
	{ "User-agent: *\nDisallow: /\n\nUser-agent: Wget\nDisallow:\n", true },
	{ "User-agent: wget\nDisallow: /\n\nUser-agent: *\nAllow: /docs/\n", false },
	{ "User-agent: wget\nUser-agent: *\nDisallow: /docs\n", false },
	{ "\xef\xbb\xbfUser-agent: *\nDisallow: /\n", false },
	{ "User-agent: wget\nAllow: /\n\nUser-agent: agentwrap\nDisallow: /\n", false },
	{ "User-agent: *\rDisallow: /\r", false },
};

TEST_EACH(the_group_for_agentwrap_or_wget_is_found_or_else_the_one_for_all, robots_files)
{
	AUTO(strv) rules = { 0 };
	robots_read(robots_files[row].text, &rules);
	ck_assert_int_eq(robots_allow(&rules, "/docs/"), robots_files[row].allows);
}

static void print_part(const struct part *part, void *out)
{
	ck_assert_uint_le(strlen(part->text), PART_LIMIT);
	buf_printf(out, "[%zu %s%s]%s", part->line, part->above, part->heading, part->text);
}

static char *split_page(const char *name, const char *text)
{
	struct buf out = { 0 };
	AUTO(chunker) chunker = { print_part, &out };
	AUTO_FREE char *copy = xstrdup(text);
	page_reader_for(name)(&chunker, copy);
	chunker_flush(&chunker);
	return buf_take(&out);
}

static const char *const pages[][3] = {
	{ "a.html", "<svg><svg width=1 /></svg><div><button>copy</div><p>a<nav>menu<h1>B</h1>", "[1 ]a[1 B]" },
	{ "a.1", ".de Sp\nno\n.. \\\" end\n.ig END\n..\nno\n.END\nyes", "[8 ]yes\n" },
	{ "a.md", "intro\r\n# A #\r\n### C#\nc\n## B\n#tag", "[1 ]intro\n[2 A][3 A > C#]c\n[5 A > B]#tag\n" },
	{ "a.md", "# A\n````sh\n```\n# no\n````\n# B", "[1 A]````sh\n```\n# no\n````\n[6 B]" },
	{ "a.md", "---\ntitle: 'A'\n---\nB\n--\nb\n\n---\n    # no", "[2 A][4 A > B]b\n\n---\n    # no\n" },
	{ "a.rst", "===\n A\n===\n\nB\n===\nb\n\nC\n~~\n\nD\n===\n", "[2 A][5 A > B]b\n\n[9 A > B > C][12 A > D]" },
	{ "a.1", ".\\\" no\n.de X\nno\n..\n.TH A 1\n.SH \"SEE ALSO\"\n.BR ls (1)\n\\fB\\-a\\fP\\(aq\\&\\e \\\" no",
	  "[5 A][6 A > SEE ALSO]ls(1)\n-a'\\ \n" },
	{ "a.3pm", ".ie n .SS \"\"\"new\"\"\"\n.el .SS \"\\f(CWnew\\fP\"\n.el .IP \"\\-\\-fast\"\n.el .ds a b\n.el",
	  "[2 new]--fast\n" },
	{ "a.3p", ".Dt A 1\n.Sh NAME\n.Nm a\n.Bl -tag\n.It Fl v Ar n\n.Nm\n", "[1 A][2 A > NAME]a\n\n-v n\na\n" },
	{ "a.html",
	  "<!DOCTYPE html><!-- <p>no --><nav><nav></nav>no</nav>\n<H1 title='>'>A <a>&para;</a></H1>a\n b",
	  "[2 A]a b" },
	{ "a.html", "<script>'<p>no'</SCRIPT ><p>1 < 2&#x21;&nope;<pre>a\n  b</pre><td>c<td>d",
	  "[1 ]1 < 2!&nope;\n\na\n  b\n\nc d" },
	{ "a.html", "<meta charset=latin1><h1>C&#35; &eacute;\xc3\xa9</h1>\xff\xc3\xa9</body></html>\n<h2>B",
	  "[1 C# \xc3\xa9\xc3\xa9]\xef\xbf\xbd\xc3\xa9[2 C# \xc3\xa9\xc3\xa9 > B]" },
	{ "a.html", "<p\n><!--\n-->\n\na\nb", "[5 ]a b" },
};

TEST_EACH(a_page_is_split_at_its_headings, pages)
{
	assert_made(split_page(pages[row][0], pages[row][1]), pages[row][2]);
}

/* Under the sanitizers this finds any read past the end. */
TEST_EACH(a_page_may_end_anywhere, pages)
{
	for (size_t len = 0; pages[row][1][len]; len++) {
		AUTO_FREE char *start = xstrndup(pages[row][1], len);
		AUTO_FREE char *parts = split_page(pages[row][0], start);
		ck_assert(!*parts || *parts == '[');
	}
}

static void count_element(void *count, const struct html_element *element)
{
	++*(size_t *)count;
}

/* Each piece is repeated, with a number after it, to make a large page. */
static const struct {
	const char *start;
	const char *piece;
} costly_pages[] = { { "", "<div>" }, { "", "<b><i></x>" }, { "<p", " a" }, { "", "<br a" }, { "", "></a" } };

TEST_EACH(the_parser_gives_up_early_on_a_page_that_would_take_quadratic_time, costly_pages)
{
	AUTO(buf) page = { 0 };
	size_t count = 0;
	buf_puts(&page, costly_pages[row].start);
	for (int i = 0; page.len < 1 << 20; i++)
		buf_printf(&page, "%s%d", costly_pages[row].piece, i);
	ck_assert_int_eq(html_parse(page.data, &(struct html_handler){ count_element }, &count), -1);
	ck_assert_uint_le(count, HTML_DEPTH_LIMIT);
}

TEST(a_character_that_html_forbids_does_not_end_the_page)
{
	AUTO_FREE char *parts = split_page("a.html", "<p>a&#0;&#xd800;\x01\f\xef\xbf\xbf<p title='\x01'>last");
	assert_has(parts, "last");
}

TEST(a_long_line_is_split_between_characters_and_loses_nothing)
{
	AUTO(buf) text = { 0 };
	for (int i = 0; i < 2000; i++)
		buf_puts(&text, "\xe2\x82\xac");
	AUTO_FREE char *parts = split_page("a.txt", text.data);
	assert_has(parts, "\xe2\x82\xac[1 ]\xe2\x82\xac");
	ck_assert_uint_eq(strlen(parts), text.len + strlen("[1 ][1 ]\n"));
}

TEST(source_code_and_shared_libraries_are_not_pages)
{
	ck_assert(page_reader_for("README") && page_reader_for("CA.pl.1ssl"));
	ck_assert(!page_reader_for("a.c") && !page_reader_for("libc.so.6") && !page_reader_for("v1.2.3"));
}
