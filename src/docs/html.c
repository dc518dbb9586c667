#include "docs/html.h"

#include <libxml/HTMLparser.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/utf8.h"

struct parse {
	const struct html_handler *handler;
	void *context;
	htmlParserCtxtPtr parser;
	const char *unread;
	size_t depth;
	bool gave_up;

	/* libxml2 hands text over in pieces, which may end within a word. */
	struct buf text;
	size_t newlines;
	size_t last_line;
};

static size_t current_line(const struct parse *parse)
{
	return (size_t)MAX(xmlSAX2GetLineNumber(parse->parser), 1);
}

static void flush_text(struct parse *parse)
{
	for (const char *at = buf_text(&parse->text); *at;) {
		const char *end = strchrnul(at, '\n');
		size_t line = parse->last_line > parse->newlines ? parse->last_line - parse->newlines : 1;
		parse->newlines -= *end == '\n';
		end += *end == '\n';
		parse->handler->text(parse->context, at, (size_t)(end - at), line);
		at = end;
	}
	buf_truncate(&parse->text, 0);
	parse->newlines = 0;
}

static struct parse *parse_of(void *parser)
{
	return ((htmlParserCtxtPtr)parser)->_private;
}

static void on_text(void *parser, const xmlChar *text, int len)
{
	struct parse *parse = parse_of(parser);
	if (parse->gave_up || !parse->handler->text)
		return;
	buf_add(&parse->text, text, (size_t)len);
	for (int i = 0; i < len; i++)
		parse->newlines += text[i] == '\n';
	parse->last_line = current_line(parse);
}

/* Without a handler of its own, a script or a style would pass for text. */
static void on_script(void *parser, const xmlChar *text, int len)
{
}

static void on_start(void *parser, const xmlChar *name, const xmlChar **attributes)
{
	struct parse *parse = parse_of(parser);
	flush_text(parse);
	parse->gave_up |= ++parse->depth > HTML_DEPTH_LIMIT;
	struct html_element element = { (const char *)name, (const char *const *)attributes, parse->depth,
					current_line(parse) };
	if (!parse->gave_up)
		parse->handler->start(parse->context, &element);
}

static void on_end(void *parser, const xmlChar *name)
{
	struct parse *parse = parse_of(parser);
	flush_text(parse);
	struct html_element element = { (const char *)name, NULL, parse->depth--, current_line(parse) };
	if (!parse->gave_up && parse->handler->end)
		parse->handler->end(parse->context, &element);
}

/* The parser asks for a few kilobytes at a time, even within a tag, so ending its input is what stops it. */
static int on_read(void *context, char *buffer, int room)
{
	struct parse *parse = context;
	parse->gave_up |= xmlDictSize(parse->parser->dict) > HTML_NAME_LIMIT;
	size_t len = parse->gave_up ? 0 : strnlen(parse->unread, (size_t)room);
	memcpy(buffer, parse->unread, len);
	parse->unread += len;
	return (int)len;
}

int html_parse(const char *html, const struct html_handler *handler, void *context)
{
	/* At a byte that is not UTF-8, libxml2 would stop or change the encoding. */
	AUTO_FREE char *valid = utf8_repair(html);
	struct parse parse = { handler, context, htmlNewParserCtxt(), valid };
	if (!parse.parser)
		return -1;
	parse.parser->_private = &parse;
	*parse.parser->sax = (htmlSAXHandler){ .startElement = on_start,
					       .endElement = on_end,
					       .characters = on_text,
					       .ignorableWhitespace = on_text,
					       .cdataBlock = on_script };
	htmlCtxtReadIO(parse.parser, on_read, NULL, &parse, NULL, "UTF-8",
		       HTML_PARSE_RECOVER | HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING | HTML_PARSE_NONET |
			       HTML_PARSE_IGNORE_ENC | XML_PARSE_HUGE);
	flush_text(&parse);
	buf_free(&parse.text);
	htmlFreeParserCtxt(parse.parser);
	return parse.gave_up ? -1 : 0;
}

const char *html_attribute(const struct html_element *element, const char *name)
{
	for (const char *const *at = element->attributes; at && *at; at += 2)
		if (streq(at[0], name))
			return at[1] ? at[1] : "";
	return NULL;
}
