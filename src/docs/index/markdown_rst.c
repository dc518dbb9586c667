/* Markdown and reST. Their text is kept as it is written, so only the headings have to be found. */
#include <ctype.h>
#include <sys/param.h>

#include "base/text.h"
#include "docs/index/formats.h"

/* How often the line starts with its first character, if that is one of marks. */
static size_t marker_length(const char *line, const char *marks)
{
	return line && *line && strchr(marks, *line) ? strspn(line, (char[]){ *line, '\0' }) : 0;
}

/* The same, for a line that holds nothing else. */
static size_t rule_length(const char *line, const char *marks)
{
	size_t len = marker_length(line, marks);
	return len && !line[len] ? len : 0;
}

static void read_front_matter(struct chunker *chunker, struct lines *lines)
{
	while (lines_step(lines) && !streq(lines->line, "---")) {
		if (!text_after(lines->line, "title:")) {
			chunker_add_line(chunker, lines->line, lines->number);
			continue;
		}
		char *title = text_trim(lines->line + strlen("title:"));
		if (*title == '"' || *title == '\'') {
			*strchrnul(title + 1, *title) = '\0';
			title++;
		}
		chunker_heading(chunker, 1, title, lines->number);
	}
}

static void read_fenced(struct chunker *chunker, struct lines *lines, const char *fence)
{
	size_t len = marker_length(fence, "`~");
	chunker_add_line(chunker, lines->line, lines->number);
	while (lines_step(lines)) {
		chunker_add_line(chunker, lines->line, lines->number);
		if (rule_length(lines->line + strspn(lines->line, " \t"), (char[]){ *fence, '\0' }) >= len)
			return;
	}
}

static void read_hash_heading(struct chunker *chunker, char *line, size_t level, size_t number)
{
	char *end = line + strlen(line);
	while (end > line + level && end[-1] == '#')
		end--;
	if (isblank((unsigned char)end[-1]))
		*end = '\0';
	chunker_heading(chunker, (int)level, line + level, number);
}

void read_markdown(struct chunker *chunker, char *text)
{
	struct lines lines = { text };
	for (bool after_text = false; lines_step(&lines);) {
		size_t indent = strspn(lines.line, " \t");
		char *start = lines.line + indent;
		size_t hashes = indent < 4 && *lines.line != '\t' ? marker_length(start, "#") : 0;
		size_t fence = marker_length(start, "`~");
		bool is_text = false;
		if (lines.number == 1 && streq(lines.line, "---")) {
			read_front_matter(chunker, &lines);
		} else if (fence >= 3 && (*start == '~' || !strchr(start + fence, '`'))) {
			read_fenced(chunker, &lines, start);
		} else if (hashes && hashes <= HEADING_LEVELS && isblank((unsigned char)start[hashes])) {
			read_hash_heading(chunker, start, hashes, lines.number);
		} else if (*start && !indent && !after_text && rule_length(lines.next, "=-") >= 2) {
			chunker_heading(chunker, *lines.next == '=' ? 1 : 2, start, lines.number);
			lines_step(&lines);
		} else {
			chunker_add_line(chunker, lines.line, lines.number);
			is_text = *start;
		}
		after_text = is_text;
	}
}

/* A style gets its level from the order in which it first appears. */
static int level_of(char styles[HEADING_LEVELS], char mark, bool overlined)
{
	char style = (char)(overlined ? mark | 0x80 : mark);
	int level = 0;
	while (level < HEADING_LEVELS - 1 && styles[level] && styles[level] != style)
		level++;
	styles[level] = style;
	return level + 1;
}

void read_underlined(struct chunker *chunker, char *text)
{
	static const char marks[] = "=-~^\"'`*+#:._";
	char styles[HEADING_LEVELS] = { 0 };
	struct lines lines = { text };
	bool overlined = false;
	for (bool after_text = false; lines_step(&lines);) {
		const char *line = lines.line;
		bool is_rule = rule_length(line, marks) >= 3;
		size_t underline = rule_length(lines.next, marks);
		bool is_heading = *line && !is_rule && !after_text &&
				  (overlined || !isblank((unsigned char)*line)) && underline >= 2 &&
				  underline >= MIN(strlen(line), 4);
		if (is_heading) {
			chunker_heading(chunker, level_of(styles, *lines.next, overlined), line, lines.number);
			lines_step(&lines);
		} else if (!is_rule) {
			chunker_add_line(chunker, line, lines.number);
		}
		overlined = is_rule;
		after_text = *line && !is_rule && !is_heading;
	}
}
