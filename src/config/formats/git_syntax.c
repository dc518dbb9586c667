#include "config/formats/git_syntax.h"

#include <ctype.h>

#include "base/utf8.h"

static bool is_space(char byte)
{
	return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

/* Returns the next byte. At the end of the text, every call returns a newline. */
static char next(const char **at)
{
	if ((*at)[0] == '\r' && (*at)[1] == '\n')
		(*at)++;
	if (!**at)
		return '\n';
	return *(*at)++;
}

static void add_byte(struct buf *out, char byte)
{
	buf_add(out, &byte, 1);
}

/* Returns the byte that ends the name. */
static char read_name(const char **at, bool with_dots, struct buf *out)
{
	char byte;
	while (isalnum((unsigned char)(byte = next(at))) || byte == '-' || (with_dots && byte == '.'))
		add_byte(out, (char)tolower((unsigned char)byte));
	return byte;
}

static bool read_section(const char **at, struct buf *section)
{
	buf_truncate(section, 0);
	char byte = read_name(at, true, section);
	if (!is_space(byte))
		return byte == ']' && section->len;
	while (is_space(byte) && byte != '\n')
		byte = next(at);
	if (byte != '"')
		return false;

	add_byte(section, '.');
	while ((byte = next(at)) != '"') {
		if (byte == '\\')
			byte = next(at);
		if (byte == '\n')
			return false;
		add_byte(section, byte);
	}
	return next(at) == ']';
}

static bool read_escape(const char **at, struct buf *value)
{
	static const char letters[] = "tbn\\\"";
	char byte = next(at);
	const char *found = strchr(letters, byte);
	if (found)
		add_byte(value, "\t\b\n\\\""[found - letters]);
	return found || byte == '\n';
}

static bool read_value(const char **at, struct buf *value)
{
	bool quoted = false;
	bool comment = false;
	size_t kept = 0;
	for (char byte; (byte = next(at)) != '\n';) {
		comment |= !quoted && (byte == '#' || byte == ';');
		bool blank = !quoted && is_space(byte);
		if (comment || (blank && !value->len))
			continue;
		if (byte == '"')
			quoted = !quoted;
		else if (byte != '\\')
			add_byte(value, byte);
		else if (!read_escape(at, value))
			return false;
		kept = blank ? kept : value->len;
	}
	buf_truncate(value, kept);
	return !quoted;
}

static bool read_entry(const char *text, const char **at, const struct buf *section, struct gitconfig *config)
{
	size_t start = (size_t)(*at - text);
	AUTO(buf) key = { 0 };
	AUTO(buf) value = { 0 };
	buf_printf(&key, "%s.", buf_text(section));
	char byte = read_name(at, false, &key);
	while (byte == ' ' || byte == '\t')
		byte = next(at);
	if (byte == '\n')
		buf_puts(&value, "true");
	else if (byte != '=' || !read_value(at, &value))
		return false;
	vec_push(config, (struct gitconfig_entry){ buf_take(&key), buf_take(&value), start, (size_t)(*at - text) });
	return true;
}

bool gitconfig_parse(struct gitconfig *config, const struct buf *text)
{
	enum { SECTION_LIMIT = 4096 };
	AUTO(buf) section = { 0 };
	const char *at = buf_text(text);
	if (strlen(at) != text->len)
		return false;
	at += utf8_mark_length(at);

	for (bool valid = true; valid && section.len < SECTION_LIMIT && config->len < GITCONFIG_ENTRY_LIMIT;) {
		if (!*at)
			return true;
		if (*at == '#' || *at == ';')
			at += strcspn(at, "\n");
		else if (isalpha((unsigned char)*at))
			valid = read_entry(text->data, &at, &section, config);
		else if (!is_space(*at++))
			valid = at[-1] == '[' && read_section(&at, &section);
	}
	return false;
}

void gitconfig_add_header(struct buf *out, const char *key)
{
	const char *first = strchr(key, '.');
	const char *last = strrchr(key, '.');
	buf_printf(out, "[%.*s%s", (int)(first - key), key, first < last ? " \"" : "");
	for (const char *at = first + 1; at < last; at++)
		buf_printf(out, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
	buf_puts(out, first < last ? "\"]\n" : "]\n");
}

void gitconfig_free(struct gitconfig *config)
{
	vec_each(entry, config) {
		free(entry->key);
		free(entry->value);
	}
	free(config->items);
	*config = (struct gitconfig){ 0 };
}
