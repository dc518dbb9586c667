/* The formats that have one setting to a line: npm's and Python's INI, Yarn 1's, and Java's properties. */
#include <ctype.h>

#include "base/text.h"
#include "config/formats/formats.h"

struct dialect {
	const char *comment_marks;
	const char *separators; /* between a name and its value */
	bool has_sections;
	bool comments_end_lines;
	bool indent_continues;
	bool backslash_continues;
};

struct reader {
	const struct dialect *dialect;
	struct strv lines;
	size_t next;
	struct setting_key section;
};

static void reader_free(struct reader *reader)
{
	strv_free(&reader->lines);
	setting_key_free(&reader->section);
}

static size_t indent_of(const char *line)
{
	return strspn(line, " \t\f");
}

/* strchr() finds the end too, so this is also true of a blank line. */
static bool is_comment(const struct reader *reader, const char *line)
{
	return strchr(reader->dialect->comment_marks, line[indent_of(line)]);
}

/* Only after a blank, since a password in a URL may have such a mark. */
static size_t length_without_comment(const struct reader *reader, const char *line)
{
	bool is_quoted = false;
	size_t len = 0;
	for (; line[len]; len++) {
		is_quoted ^= line[len] == '"';
		if (reader->dialect->comments_end_lines && !is_quoted && isblank((unsigned char)line[len]) &&
		    strchr(reader->dialect->comment_marks, line[len + 1]))
			break;
	}
	return len;
}

static bool ends_in_backslash(const char *line)
{
	size_t len = strlen(line);
	size_t count = 0;
	while (count < len && line[len - 1 - count] == '\\')
		count++;
	return count % 2;
}

/* People paste keys into formats that have no way to continue a line. */
static bool is_in_pem(const char *line, bool was)
{
	return !strstr(line, "-----END ") && (was || strstr(line, "-----BEGIN "));
}

/* Reads a line and those that continue it. */
static void read_setting(struct reader *reader, struct buf *text)
{
	const char *line = reader->lines.items[reader->next++];
	size_t indent = indent_of(line);
	buf_add(text, line + indent, length_without_comment(reader, line + indent));
	bool goes_on = ends_in_backslash(line);
	for (bool in_pem = is_in_pem(line, false); reader->next < reader->lines.len; reader->next++) {
		line = reader->lines.items[reader->next];
		bool is_indented = reader->dialect->indent_continues && indent_of(line) > indent;
		if (reader->dialect->backslash_continues && goes_on)
			buf_truncate(text, text->len - 1);
		else if (is_comment(reader, line))
			continue;
		else if (is_indented || in_pem)
			buf_puts(text, is_indented ? "\n\t" : "\n");
		else
			break;
		buf_add(text, line + indent_of(line), length_without_comment(reader, line + indent_of(line)));
		in_pem = is_in_pem(line, in_pem);
		goes_on = ends_in_backslash(line);
	}
}

static char *read_value(const struct reader *reader, const char *text)
{
	struct buf value = { 0 };
	const char *end = *text && strchr("\"'", *text) ? read_quoted(text, &value) : NULL;
	if (end && !*end)
		return buf_take(&value);
	buf_truncate(&value, 0);
	for (; *text; text++)
		if (*text != '\\' || !reader->dialect->backslash_continues)
			buf_add(&value, text, 1);
	return buf_take(&value);
}

/* A name alone turns a switch on. Anything else that stands alone may be a stray token. */
static bool is_switch_name(const char *text)
{
	return strchr(text, '-') && !text[strspn(text, "abcdefghijklmnopqrstuvwxyz-")];
}

static bool copy_setting(struct filter *filter, const struct reader *reader, const char *text)
{
	AUTO(buf) name = { 0 };
	const char *rest =
		*text == '"' ? read_quoted(text, &name) : text + strcspn(text, reader->dialect->separators);
	if (!rest || (!*rest && reader->dialect->indent_continues))
		return false;
	if (!*rest && !is_switch_name(text)) {
		filter->found_secret = true;
		return true;
	}
	if (*text != '"')
		buf_add(&name, text, (size_t)(rest - text));
	rest += indent_of(rest);
	rest += *rest && strchr(reader->dialect->separators, *rest);

	AUTO_FREE char *bare = buf_take(&name);
	AUTO(setting_key) key = setting_key_below(&reader->section, text_trim(bare));
	/* In //HOST/:NAME, the host's words say nothing about the value. */
	if (strrchr(key.name, ':'))
		replace_text(&key.name, xstrdup(strrchr(key.name, ':') + 1));
	AUTO_FREE char *value = read_value(reader, rest + strspn(rest, " \t\n"));
	if (filter_add(filter, &key, value, text, strlen(text)) == KEPT)
		buf_puts(&filter->out, "\n");
	return true;
}

static bool copy_section(struct filter *filter, struct reader *reader, const char *line)
{
	size_t len = strcspn(line, "]");
	replace_text(&reader->section.path, xstrndup(line + 1, len - 1));
	replace_text(&reader->section.name, xstrdup(""));
	if (!filter_omits(filter, &reader->section))
		buf_printf(&filter->out, "[%s]\n", reader->section.path);
	return line[len];
}

static bool copy_lines(struct filter *filter, const char *text, const struct dialect *dialect)
{
	AUTO(reader) reader = { dialect };
	AUTO_FREE char *copy = xstrdup(text);
	for (char *rest = copy; rest;)
		strv_add(&reader.lines, strsep(&rest, "\r\n"));
	for (bool is_valid = true; is_valid && !filter->is_past_limit;) {
		if (reader.next == reader.lines.len)
			return true;
		const char *line = reader.lines.items[reader.next];
		line += indent_of(line);
		AUTO(buf) setting = { 0 };
		if (is_comment(&reader, line)) {
			reader.next++;
		} else if (*line == '[' && dialect->has_sections) {
			reader.next++;
			is_valid = copy_section(filter, &reader, line);
		} else {
			read_setting(&reader, &setting);
			is_valid = copy_setting(filter, &reader, text_trim(setting.data));
		}
	}
	return false;
}

bool copy_ini(struct filter *filter, const char *text)
{
	return copy_lines(filter, text,
			  &(struct dialect){ "#;", "=", .has_sections = true, .comments_end_lines = true });
}

bool copy_python_ini(struct filter *filter, const char *text)
{
	return copy_lines(filter, text,
			  &(struct dialect){ "#;", "=:", .has_sections = true, .comments_end_lines = true,
					     .indent_continues = true });
}

bool copy_yarnrc(struct filter *filter, const char *text)
{
	return copy_lines(filter, text, &(struct dialect){ "#", " \t", .comments_end_lines = true });
}

bool copy_properties(struct filter *filter, const char *text)
{
	return copy_lines(filter, text, &(struct dialect){ "#!", "=: \t", .backslash_continues = true });
}
