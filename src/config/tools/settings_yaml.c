/*
 * Reads the YAML that people write settings in: nested blocks, with one key or item to a line. Whatever lets one
 * line change the meaning of another, such as an anchor or an open quote, makes the result doubtful.
 */
#include "base/text.h"
#include "base/words.h"
#include "config/tools/settings.h"

struct level {
	size_t indent;
	bool is_item;
	size_t items; /* how many lie below it so far */
	struct key_path path;
};

struct parser {
	struct settings *settings;
	VEC(struct level) levels; /* the first is the file's top */
	bool in_text;             /* the last level's value is a block of text */
	bool doubtful;
};

static void level_free(struct level *level)
{
	key_path_free(&level->path);
}

static void parser_free(struct parser *self)
{
	vec_free(&self->levels, level_free);
}

/* Of the quoted text at the start; 0 if it stays open, or has an escape. */
static size_t quoted_length(const char *text)
{
	size_t len = 1 + strcspn(text + 1, *text == '"' ? "\"\\" : "'");
	return text[len] == *text ? len + 1 : 0;
}

/* Of a [...] or {...} at the start; 0 unless it plainly ends on this line. */
static size_t flow_length(const char *text)
{
	size_t depth = 0;
	bool starts_value = true;
	for (size_t at = 0, len = 1; text[at] && len; at += len) {
		bool quote = strchr("\"'", text[at]);
		if (text[at] == '#' || (starts_value ? strchr("&*!?", text[at]) != NULL : quote))
			return 0;
		depth += strchr("[{", text[at]) ? 1 : strchr("]}", text[at]) ? (size_t)-1 : 0;
		if (!depth)
			return at + 1;
		len = quote ? quoted_length(text + at) : 1;
		if (text[at] != ' ')
			starts_value = strchr("[{,", text[at]) || text_after(text + at, ": ");
	}
	return 0;
}

static bool ends_word(const char *at)
{
	return !*at || *at == ' ' || *at == '\t';
}

/* Takes a key or a value, without its quotes, from the start of *line. */
static char *take_scalar(struct parser *self, const char **line)
{
	const char *text = *line;
	bool quoted = *text == '"' || *text == '\'';
	bool flows = *text == '[' || *text == '{';
	size_t len = quoted ? quoted_length(text) : flows ? flow_length(text) : 0;
	self->doubtful |= !len && *text && strchr("\"'[{&*!?%<", *text);
	quoted &= len > 0;
	if (!len)
		while (text[len] && !(text[len] == ':' && ends_word(text + len + 1)) &&
		       !(text[len] == '#' && (!len || ends_word(text + len - 1))))
			len++;
	*line += len + strspn(text + len, " \t");
	AUTO_FREE char *scalar = xstrndup(text + quoted, len - (quoted ? 2 : 0));
	return xstrdup(quoted ? scalar : text_trim(scalar));
}

/* Starts a key, or with NULL an item. A list may be indented as far as its key. */
static void open_level(struct parser *self, size_t indent, const char *name)
{
	struct level *last = vec_last(&self->levels);
	for (; self->levels.len > 1 && last->indent >= indent + (!name && !last->is_item); self->levels.len--)
		level_free(last--);
	if (key_path_is_too_long(&last->path)) {
		self->doubtful = true;
		return;
	}
	struct key_path path = name ? key_path_with(&last->path, name) : key_path_at(&last->path, last->items++);
	vec_push(&self->levels, (struct level){ indent, !name, 0, path });
}

static void add_value(struct parser *self, const char *value)
{
	self->doubtful |= !settings_add(self->settings, &vec_last(&self->levels)->path, value);
}

static void read_line(struct parser *self, const char *line)
{
	const char *at = line + strspn(line, " ");
	self->in_text &= !*at || (size_t)(at - line) > vec_last(&self->levels)->indent;
	if (self->in_text) {
		add_value(self, at);
		return;
	}
	self->doubtful |= *at == '\t';
	for (; *at == '-' && ends_word(at + 1); at += 1 + strspn(at + 1, " \t"))
		open_level(self, (size_t)(at - line), NULL);

	size_t indent = (size_t)(at - line);
	const char *start = at;
	AUTO_FREE char *scalar = take_scalar(self, &at);
	if (*at == ':') {
		open_level(self, indent, scalar);
		start = at += 1 + strspn(at + 1, " \t");
		replace_text(&scalar, take_scalar(self, &at));
	} else if (*scalar && (self->levels.len == 1 || indent <= vec_last(&self->levels)->indent)) {
		self->doubtful = true;
	}
	self->doubtful |= *at && *at != '#';
	self->in_text = *start == '|' || *start == '>';
	/* A list in brackets stays one value, in which the elements are words. */
	if (*start == '[')
		replace_text(&scalar, words_fill(scalar, ARGV("[", "[ ", "]", " ]", ",", "\t")));
	if (at > start && !self->in_text)
		add_value(self, scalar);
}

bool settings_parse_yaml(struct settings *settings, const char *text)
{
	AUTO(parser) self = { settings };
	AUTO(strv) lines = { 0 };
	vec_push(&self.levels, (struct level){ 0 });
	strv_split_words(&lines, text, "\r\n");
	vec_each(line, &lines)
		if (self.levels.len > 1 || !streq(*line, "---"))
			read_line(&self, *line);
	/* YAML 1.1 ends a line at these too. */
	return !self.doubtful && !strstr(text, "\xc2\x85") && !strstr(text, "\u2028") && !strstr(text, "\u2029");
}
