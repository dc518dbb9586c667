#include "docs/index/chunker.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/text.h"

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

void chunker_flush(struct chunker *cutter)
{
	AUTO(buf) above = { 0 };
	for (int i = 0; i < cutter->level - 1; i++)
		if (cutter->headings[i])
			buf_printf(&above, "%s > ", cutter->headings[i]);
	struct part part = { buf_text(&above), cutter->level ? cutter->headings[cutter->level - 1] : "",
			     cutter->has_new_heading ? cutter->level : 0, cutter->line, buf_text(&cutter->text) };
	if (part.level || cutter->text.len)
		cutter->emit(&part, cutter->context);
	cutter->has_new_heading = false;
	buf_truncate(&cutter->text, 0);
}

void chunker_heading(struct chunker *cutter, int level, const char *heading, size_t line)
{
	size_t len = strnlen(heading, HEADING_LIMIT);
	while (len && continues_character(heading[len]))
		len--;
	AUTO_FREE char *copy = xstrndup(heading, len);
	const char *trimmed = text_trim(copy);
	if (!*trimmed)
		return;

	chunker_flush(cutter);
	cutter->level = MIN(level, HEADING_LEVELS);
	for (int i = cutter->level - 1; i < HEADING_LEVELS; i++)
		replace_text(&cutter->headings[i], NULL);
	cutter->headings[cutter->level - 1] = xstrdup(trimmed);
	cutter->has_new_heading = true;
	cutter->line = line;
}

/* The longer a part gets, the less it takes: a paragraph's end, a line's, a word's, a character's. */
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

void chunker_add(struct chunker *cutter, const char *text, size_t len, size_t line)
{
	for (const char *end = text + len; text < end; text++) {
		if (ends_before(&cutter->text, *text))
			chunker_flush(cutter);
		bool starts = !cutter->text.len;
		if (*text == '\r' || (starts && *text == '\n'))
			continue;
		if (starts && !cutter->has_new_heading)
			cutter->line = line;
		bool is_hard_space = end - text > 1 && memcmp(text, NO_BREAK_SPACE, 2) == 0;
		buf_add(&cutter->text, is_hard_space ? " " : text, 1);
		text += is_hard_space;
	}
}

void chunker_add_line(struct chunker *cutter, const char *text, size_t line)
{
	chunker_add(cutter, text, strlen(text), line);
	chunker_add(cutter, "\n", 1, line);
}

void chunker_free(struct chunker *cutter)
{
	for (int i = 0; i < HEADING_LEVELS; i++)
		free(cutter->headings[i]);
	buf_free(&cutter->text);
}
