#include "run/escape_parser.h"

#include <stddef.h>
#include <string.h>

enum { CANCEL = 0x18, SUBSTITUTE = 0x1a, ESCAPE = 0x1b, DELETE = 0x7f };

/* The controls of eight bits stand for ESC and the byte that is C1_OFFSET less. UTF-8 puts C1_LEAD before them. */
enum { C1_FIRST = 0x80, C1_LAST = 0x9f, C1_OFFSET = 0x40, C1_LEAD = 0xc2 };

/* Enough for eight levels of tmux. */
enum { ESCAPES_LIMIT = 256 };

static bool is_c1(unsigned char byte)
{
	return byte >= C1_FIRST && byte <= C1_LAST;
}

/* Characters are not held back, since on a terminal without UTF-8 each of their bytes is one. */
static bool is_text(struct escape_parser *parser, unsigned char byte)
{
	if (parser->lacking && byte >= parser->least && byte <= 0xbf) {
		parser->lacking--;
		parser->least = 0x80;
		return true;
	}
	parser->lacking = byte > 0xf4 ? 0 : byte >= 0xf0 ? 3 : byte >= 0xe0 ? 2 : byte > C1_LEAD;
	parser->least = byte == 0xe0 ? 0xa0 : byte == 0xf0 ? 0x90 : 0x80;
	return byte != C1_LEAD && !is_c1(byte);
}

static const char *skip_text(struct escape_parser *parser, const char *at, const char *end)
{
	for (; at < end; at++) {
		unsigned char byte = (unsigned char)*at;
		if (byte <= DELETE)
			parser->lacking = 0;
		if (byte == ESCAPE || (byte > DELETE && !is_text(parser, byte)))
			break;
	}
	return at;
}

/* These two return at unless one starts there. */
static const char *skip_link(const char *at, const char *end)
{
	static const char opener[] = "\033]8;";
	if (end - at < (ptrdiff_t)sizeof(opener) || memcmp(at, opener, strlen(opener)) != 0)
		return at;
	const char *last = at + strlen(opener);
	while (last < end - 1 && *last >= ' ' && *last <= '~')
		last++;
	return *last == '\a' ? last + 1 : last < end - 1 && *last == ESCAPE && last[1] == '\\' ? last + 2 : at;
}

static const char *skip_drawing_sequence(const char *at, const char *end)
{
	if (end - at < 3 || at[0] != ESCAPE || at[1] != '[')
		return skip_link(at, end);
	const char *last = at + 2;
	while (last < end - 1 && *last >= '0' && *last <= ';')
		last++;
	bool draws = *last == 'm' || (*last >= 'A' && *last <= 'M');
	return draws && last - at <= SEQUENCE_LIMIT ? last + 1 : at;
}

const char *escape_parser_skip_drawing(struct escape_parser *parser, const char *at, const char *end)
{
	for (const char *text_end = NULL; parser->state == PARSING_TEXT && at != text_end;) {
		text_end = skip_text(parser, at, end);
		at = skip_drawing_sequence(text_end, end);
	}
	return at;
}

static bool yield_text(struct escape_token *token, const char *text, size_t len)
{
	*token = (struct escape_token){ text, len };
	return true;
}

/* Returns whether that completes a sequence. */
static bool hold(struct escape_parser *parser, unsigned char byte, struct escape_token *token)
{
	bool is_last =
		parser->len && *parser->held == '[' ? byte >= '@' : byte >= '0' && (parser->len || byte != '[');
	bool fits = parser->len < SEQUENCE_LIMIT;
	if (fits)
		parser->held[parser->len++] = (char)byte;
	if (!is_last)
		return false;
	parser->state = PARSING_TEXT;
	parser->held[parser->len] = '\0';
	*token = (struct escape_token){ parser->held, parser->len, true, parser->introducer };
	return fits;
}

static bool begin_sequence(struct escape_parser *parser, unsigned char byte, struct escape_token *token)
{
	parser->introducer = (struct introducer){ byte == ESCAPE, parser->state == PARSING_C2 };
	parser->state = PARSING_SEQUENCE;
	parser->len = 0;
	return byte != ESCAPE && hold(parser, byte - C1_OFFSET, token);
}

/* Each of these three takes a step, and returns whether it has filled the token. */
static bool parse_text(struct escape_parser *parser, const char **at, const char *end, struct escape_token *token)
{
	const char *start = *at;
	*at = skip_text(parser, start, end);
	if (*at > start)
		return yield_text(token, start, (size_t)(*at - start));
	unsigned char byte = (unsigned char)*(*at)++;
	if (byte != C1_LEAD)
		return begin_sequence(parser, byte, token);
	parser->state = PARSING_C2;
	return false;
}

static bool parse_after_c2(struct escape_parser *parser, const char **at, struct escape_token *token)
{
	if (is_c1((unsigned char)**at))
		return begin_sequence(parser, (unsigned char)*(*at)++, token);
	parser->state = PARSING_TEXT;
	return yield_text(token, "\xc2", 1);
}

static bool parse_sequence(struct escape_parser *parser, const char **at, struct escape_token *token)
{
	unsigned char byte = (unsigned char)**at;
	if (byte > DELETE || byte == CANCEL || byte == SUBSTITUTE || (byte == ESCAPE && parser->len)) {
		parser->state = PARSING_TEXT;
		return false;
	}
	const char *taken = (*at)++;
	if (byte >= ' ')
		return byte != DELETE && hold(parser, byte, token);
	if (byte != ESCAPE)
		return yield_text(token, taken, 1);
	parser->introducer.escapes += parser->introducer.escapes < ESCAPES_LIMIT;
	return false;
}

bool escape_parser_next(struct escape_parser *parser, const char **at, const char *end, struct escape_token *token)
{
	while (*at < end)
		if (parser->state == PARSING_SEQUENCE ? parse_sequence(parser, at, token)
		    : parser->state == PARSING_TEXT   ? parse_text(parser, at, end, token)
						      : parse_after_c2(parser, at, token))
			return true;
	return false;
}

void escape_sequence_write(const struct escape_token *sequence, struct buf *out)
{
	bool is_short = !sequence->introducer.escapes;
	for (unsigned i = 0; i < sequence->introducer.escapes; i++)
		buf_add(out, "\033", 1);
	if (sequence->introducer.is_utf8)
		buf_add(out, "\xc2", 1);
	if (is_short)
		buf_add(out, &(unsigned char){ (unsigned char)(*sequence->text + C1_OFFSET) }, 1);
	buf_add(out, sequence->text + is_short, sequence->len - is_short);
}

bool escape_opens_string(const struct escape_token *sequence)
{
	return sequence->len == 1 && strchr("]PX^_k", *sequence->text);
}
