#include "docs/index/chunker.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/text.h"

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

void chunker_flush(struct chunker *chunker)
{
	AUTO(buf) above = { 0 };
	for (int i = 0; i < chunker->level - 1; i++)
		if (chunker->headings[i])
			buf_printf(&above, "%s > ", chunker->headings[i]);
	struct part part = { buf_text(&above), chunker->level ? chunker->headings[chunker->level - 1] : "",
			     chunker->has_new_heading ? chunker->level : 0, chunker->line,
			     buf_text(&chunker->text) };
	if (part.level || chunker->text.len)
		chunker->emit(&part, chunker->context);
	chunker->has_new_heading = false;
	buf_truncate(&chunker->text, 0);
}

void chunker_heading(struct chunker *chunker, int level, const char *heading, size_t line)
{
	size_t len = strnlen(heading, HEADING_LIMIT);
	while (len && continues_character(heading[len]))
		len--;
	AUTO_FREE char *copy = xstrndup(heading, len);
	const char *trimmed = text_trim(copy);
	if (!*trimmed)
		return;

	chunker_flush(chunker);
	chunker->level = MIN(level, HEADING_LEVELS);
	for (int i = chunker->level - 1; i < HEADING_LEVELS; i++)
		replace_text(&chunker->headings[i], NULL);
	chunker->headings[chunker->level - 1] = xstrdup(trimmed);
	chunker->has_new_heading = true;
	chunker->line = line;
}

/* A part ends after a paragraph. As it grows, the end of a line will do, then of a word, then of a character. */
static bool ends_before(const struct buf *text, char next)
{
	enum { AT_PARAGRAPH = 1500, AT_LINE = 2500, AT_WORD = 3500, AT_CHARACTER = PART_LIMIT - 4 };
	if (text->len < AT_PARAGRAPH)
		return false;
	const char *last = text->data + text->len - 1;
	if (*last == '\n')
		return last[-1] == '\n' || text->len >= AT_LINE;
	return (*last == ' ' && text->len >= AT_WORD) ||
	       (!continues_character(next) && text->len >= AT_CHARACTER) || text->len >= PART_LIMIT;
}

void chunker_add(struct chunker *chunker, const char *text, size_t len, size_t line)
{
	for (const char *end = text + len; text < end; text++) {
		if (ends_before(&chunker->text, *text))
			chunker_flush(chunker);
		bool starts = !chunker->text.len;
		if (*text == '\r' || (starts && *text == '\n'))
			continue;
		if (starts && !chunker->has_new_heading)
			chunker->line = line;
		bool is_no_break_space = end - text > 1 && memcmp(text, NO_BREAK_SPACE, 2) == 0;
		buf_add(&chunker->text, is_no_break_space ? " " : text, 1);
		text += is_no_break_space;
	}
}

void chunker_add_line(struct chunker *chunker, const char *text, size_t line)
{
	chunker_add(chunker, text, strlen(text), line);
	chunker_add(chunker, "\n", 1, line);
}

void chunker_free(struct chunker *chunker)
{
	for (int i = 0; i < HEADING_LEVELS; i++)
		free(chunker->headings[i]);
	buf_free(&chunker->text);
}
