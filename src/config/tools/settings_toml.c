#include "base/text.h"
#include "config/tools/settings.h"

#define BLANKS " \t"
#define BARE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

struct parser {
	const char *at;
	struct settings *settings;
	bool doubtful; /* a string has an escape that is not decoded here, and could hide any character */
};

static bool take(struct parser *self, const char *token)
{
	const char *rest = text_after(self->at + strspn(self->at, BLANKS), token);
	self->at = rest ? rest : self->at;
	return rest;
}

static void skip_comments(struct parser *self)
{
	while (*(self->at += strspn(self->at, BLANKS "\r\n")) == '#')
		self->at += strcspn(self->at, "\r\n");
}

static void read_escape(struct parser *self, struct buf *out)
{
	static const char letters[] = "\"\\nrt";
	const char *letter = strchr(letters, *self->at);
	size_t blanks = strspn(self->at, BLANKS "\r\n");
	if (letter)
		buf_add(out, &"\"\\\n\r\t"[letter - letters], 1);
	self->doubtful |= !letter && !blanks;
	self->at += letter ? 1 : blanks;
}

static bool read_string(struct parser *self, struct buf *out)
{
	char quote = *self->at;
	size_t width = self->at[1] == quote && self->at[2] == quote ? 3 : 1;
	for (self->at += width; *self->at && (width > 1 || *self->at != '\n');) {
		/* Of more than three quotes, the last three close the string. */
		bool closes =
			*self->at == quote &&
			(width == 1 || (self->at[1] == quote && self->at[2] == quote && self->at[3] != quote));
		if (closes) {
			self->at += width;
			return true;
		}
		char next = *self->at++;
		if (next == '\\' && quote == '"' && *self->at)
			read_escape(self, out);
		else
			buf_add(out, &next, 1);
	}
	return false;
}

/* Reads a string, or a run of these characters. */
static bool read_word(struct parser *self, const char *bare, struct buf *out)
{
	self->at += strspn(self->at, BLANKS);
	if (*self->at == '"' || *self->at == '\'')
		return read_string(self, out);
	size_t len = strspn(self->at, bare);
	buf_add(out, self->at, len);
	self->at += len;
	return len;
}

/* Appends the names of a dotted key. */
static bool read_key(struct parser *self, struct key_path *path)
{
	do {
		AUTO(buf) name = { 0 };
		if (!read_word(self, BARE, &name) || key_path_is_too_long(path))
			return false;
		AUTO(key_path) shorter = *path;
		*path = key_path_with(&shorter, buf_text(&name));
	} while (take(self, "."));
	return true;
}

static bool read_value(struct parser *self, const struct key_path *path);

static bool read_pair(struct parser *self, const struct key_path *table)
{
	if (key_path_is_too_long(table))
		return false;
	AUTO(key_path) path = key_path_with(table, NULL);
	return read_key(self, &path) && take(self, "=") && read_value(self, &path);
}

/* The inside of an array or of an inline table. */
static bool read_members(struct parser *self, const struct key_path *path, const char *end)
{
	for (size_t i = 0; !key_path_is_too_long(path); i++) {
		skip_comments(self);
		if (take(self, end))
			return true;
		AUTO(key_path) element = key_path_at(path, i);
		bool nests = *self->at == '[' || *self->at == '{';
		if (!(*end == '}' ? read_pair(self, path) : read_value(self, nests ? &element : path)))
			return false;
		skip_comments(self);
		if (!take(self, ","))
			return take(self, end);
	}
	return false;
}

static bool read_value(struct parser *self, const struct key_path *path)
{
	if (take(self, "["))
		return read_members(self, path, "]");
	if (take(self, "{"))
		return read_members(self, path, "}");
	AUTO(buf) value = { 0 };
	return read_word(self, BARE "+.: ", &value) && settings_add(self->settings, path, buf_text(&value));
}

static bool read_heading(struct parser *self, struct key_path *table, size_t *listed)
{
	AUTO(key_path) path = { 0 };
	bool in_list = take(self, "[");
	bool closed = read_key(self, &path) && take(self, in_list ? "]]" : "]");
	key_path_free(table);
	*table = in_list ? key_path_at(&path, (*listed)++) : key_path_with(&path, NULL);
	return closed;
}

bool settings_parse_toml(struct settings *settings, const char *text)
{
	struct parser self = { text, settings };
	AUTO(key_path) table = { 0 };
	size_t listed = 0;
	for (skip_comments(&self); *self.at; skip_comments(&self)) {
		if (take(&self, "[") ? read_heading(&self, &table, &listed) : read_pair(&self, &table))
			continue;
		self.doubtful = true;
		self.at += strcspn(self.at, "\n");
	}
	return !self.doubtful;
}
