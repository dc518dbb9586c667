#include "docs/html.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"

#define BLANKS " \t\r\n\f"

struct attribute {
	const char *name;
	size_t name_len;
	const char *value;
	size_t value_len;
};

/* Returns what follows it. At the end of a tag the name is empty. */
static const char *read_attribute(const char *at, struct attribute *attribute)
{
	at += strspn(at, BLANKS "/=");
	*attribute = (struct attribute){ at, strcspn(at, BLANKS "/=>"), "", 0 };
	at += attribute->name_len;
	at += strspn(at, BLANKS);
	if (*at != '=')
		return at;
	at += 1 + strspn(at + 1, BLANKS);
	bool quoted = *at == '"' || *at == '\'';
	const char *end = quoted ? strchrnul(at + 1, *at) : at + strcspn(at, BLANKS ">");
	attribute->value = at + quoted;
	attribute->value_len = (size_t)(end - attribute->value);
	return quoted && *end ? end + 1 : end;
}

/* strstr() would do, but under a sanitizer each call measures all that is left. */
static const char *find(const char *at, const char *mark)
{
	while (*(at = strchrnul(at, *mark)) && strncasecmp(at, mark, strlen(mark)) != 0)
		at++;
	return at;
}

static const char *skip_past(const char *at, const char *mark)
{
	at = find(at, mark);
	return *at ? at + strlen(mark) : at;
}

static const char *read_tag(const char *at, struct html_token *token)
{
	*token = (struct html_token){ .kind = at[1] == '/' ? HTML_CLOSE : HTML_OPEN };
	at += token->kind == HTML_CLOSE ? 2 : 1;
	size_t len = strcspn(at, BLANKS "/>");
	for (size_t i = 0; i < len && i < sizeof(token->name) - 1; i++)
		token->name[i] = (char)tolower((unsigned char)at[i]);

	token->text = at += len;
	struct attribute attribute;
	do
		at = read_attribute(at, &attribute);
	while (attribute.name_len);
	token->len = (size_t)(at - token->text);
	if (!*at || token->kind == HTML_CLOSE || at[-1] == '/')
		return *at ? at + 1 : at;
	if (streq(token->name, "script"))
		return find(at, "</script");
	return streq(token->name, "style") ? find(at, "</style") : at + 1;
}

bool html_next(const char **at, struct html_token *token)
{
	const char *next = *at;
	while (next[0] == '<' && (next[1] == '!' || next[1] == '?'))
		next = text_after(next, "<!--") ? skip_past(next + 2, "-->") : skip_past(next, ">");
	if (!*next)
		return false;
	if (*next == '<' && isalpha((unsigned char)next[next[1] == '/' ? 2 : 1])) {
		*at = read_tag(next, token);
		return true;
	}
	*at = strchrnul(next + 1, '<');
	*token = (struct html_token){ .kind = HTML_TEXT, .text = next, .len = (size_t)(*at - next) };
	return true;
}

static void add_character(struct buf *out, unsigned long code)
{
	size_t tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
	static const unsigned char leads[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	buf_add(out, &(unsigned char){ (unsigned char)(leads[tail] | code >> (6 * tail)) }, 1);
	while (tail--)
		buf_add(out, &(unsigned char){ 0x80 | (code >> (6 * tail) & 0x3f) }, 1);
}

/* The character that stands between "&" and ";", or 0. */
static unsigned long read_reference(const char *name, size_t len)
{
	static const struct {
		const char *name;
		unsigned code;
	} known[] = {
		{ "amp", '&' },      { "lt", '<' },        { "gt", '>' },       { "quot", '"' },
		{ "apos", '\'' },    { "nbsp", ' ' },      { "copy", 0xa9 },    { "laquo", 0xab },
		{ "reg", 0xae },     { "para", 0xb6 },     { "middot", 0xb7 },  { "raquo", 0xbb },
		{ "times", 0xd7 },   { "ndash", 0x2013 },  { "mdash", 0x2014 }, { "lsquo", 0x2018 },
		{ "rsquo", 0x2019 }, { "ldquo", 0x201c },  { "rdquo", 0x201d }, { "bull", 0x2022 },
		{ "rarr", 0x2192 },  { "hellip", 0x2026 },
	};
	for (size_t i = 0; i < ARRAY_LEN(known); i++)
		if (strlen(known[i].name) == len && memcmp(known[i].name, name, len) == 0)
			return known[i].code;
	if (len < 2 || *name != '#')
		return 0;
	bool hex = tolower((unsigned char)name[1]) == 'x';
	char *end;
	unsigned long code = strtoul(name + 1 + hex, &end, hex ? 16 : 10);
	return end != name + len || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? 0 : code;
}

void html_decode(const char *text, size_t len, struct buf *out)
{
	enum { REFERENCE_LIMIT = 12 };
	const char *end = text + len;
	for (const char *mark; (mark = memchr(text, '&', (size_t)(end - text)));) {
		size_t left = (size_t)(end - mark);
		const char *close = memchr(mark, ';', left < REFERENCE_LIMIT ? left : REFERENCE_LIMIT);
		unsigned long code = close ? read_reference(mark + 1, (size_t)(close - mark) - 1) : 0;
		buf_add(out, text, (size_t)(mark - text));
		add_character(out, code ? code : '&');
		text = (code ? close : mark) + 1;
	}
	buf_add(out, text, (size_t)(end - text));
}

char *html_attribute(const struct html_token *tag, const char *name)
{
	struct attribute attribute;
	for (const char *at = tag->text; at = read_attribute(at, &attribute), attribute.name_len;) {
		if (attribute.name_len != strlen(name) ||
		    strncasecmp(attribute.name, name, attribute.name_len) != 0)
			continue;
		struct buf value = { 0 };
		html_decode(attribute.value, attribute.value_len, &value);
		return buf_take(&value);
	}
	return NULL;
}
