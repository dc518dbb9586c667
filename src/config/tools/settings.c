#include "config/tools/settings.h"

#include <jansson.h>

#include "base/text.h"
#include "base/utf8.h"

const char *const settings_format_names[] = { "none", "json", "toml", "yaml", "ini", "lines", NULL };

struct key_path key_path_with(const struct key_path *path, const char *name)
{
	struct key_path longer = { 0 };
	buf_puts(&longer.key, buf_text(&path->key));
	buf_puts(&longer.place, buf_text(&path->place));
	if (name) {
		buf_printf(&longer.key, "%s%s", path->place.len ? "." : "", name);
		buf_printf(&longer.place, "%zu:%s", strlen(name), name);
	}
	return longer;
}

struct key_path key_path_at(const struct key_path *path, size_t index)
{
	struct key_path element = key_path_with(path, NULL);
	buf_printf(&element.place, "[%zu]", index);
	return element;
}

void key_path_free(struct key_path *path)
{
	buf_free(&path->key);
	buf_free(&path->place);
}

bool key_path_is_too_long(const struct key_path *path)
{
	enum { PLACE_LIMIT = 512 };
	return path->place.len > PLACE_LIMIT;
}

bool settings_add(struct settings *settings, const struct key_path *path, const char *value)
{
	enum { COUNT_LIMIT = 50000 };
	if (key_path_is_too_long(path) || settings->len >= COUNT_LIMIT)
		return false;
	vec_push(settings, (struct key_value){ xstrdup(buf_text(&path->key)), xstrdup(buf_text(&path->place)),
					       xstrdup(value) });
	return true;
}

static void setting_free(struct key_value *setting)
{
	free(setting->key);
	free(setting->place);
	free(setting->value);
}

void settings_free(struct settings *settings)
{
	vec_free(settings, setting_free);
}

static size_t json_string_span(const char *quote)
{
	size_t len = 1;
	while (quote[len] && quote[len] != '"')
		len += 1 + (quote[len] == '\\' && quote[len + 1]);
	return len + (quote[len] != '\0');
}

/* Turns comments and trailing commas into spaces. False for a comment without a certain end. */
static bool blank_json_extras(char *at)
{
	for (char *comma = NULL; *at;) {
		bool is_line = text_after(at, "//");
		const char *end = text_after(at, "/*") ? strstr(at + 2, "*/") : NULL;
		if (!end && text_after(at, "/*"))
			return false;
		size_t comment = is_line ? strcspn(at, "\r\n") : end ? (size_t)(end + 2 - at) : 0;
		if (is_line && (memmem(at, comment, "\u2028", 3) || memmem(at, comment, "\u2029", 3)))
			return false;
		memset(at, ' ', comment);
		if (comma && (*at == '}' || *at == ']'))
			*comma = ' ';
		if (!strchr(" \t\r\n", *at))
			comma = *at == ',' ? at : NULL;
		at += *at == '"' ? json_string_span(at) : 1;
	}
	return true;
}

static bool add_json(struct settings *settings, const struct key_path *path, json_t *value);

/* By name, since a program that saves its settings may put them in another order. */
static bool add_json_object(struct settings *settings, const struct key_path *path, json_t *object)
{
	AUTO(strv) names = { 0 };
	for (void *member = json_object_iter(object); member; member = json_object_iter_next(object, member))
		strv_add(&names, json_object_iter_key(member));
	strv_sort(&names);
	bool whole = true;
	vec_each(name, &names) {
		AUTO(key_path) below = key_path_with(path, *name);
		whole &= add_json(settings, &below, json_object_get(object, *name));
	}
	return whole;
}

static bool add_json_array(struct settings *settings, const struct key_path *path, json_t *array)
{
	bool whole = true;
	for (size_t i = 0; i < json_array_size(array); i++) {
		json_t *item = json_array_get(array, i);
		AUTO(key_path) element = key_path_at(path, i);
		whole &= add_json(settings, json_is_object(item) || json_is_array(item) ? &element : path, item);
	}
	return whole;
}

static bool add_json(struct settings *settings, const struct key_path *path, json_t *value)
{
	if (key_path_is_too_long(path))
		return false;
	if (json_is_object(value))
		return add_json_object(settings, path, value);
	if (json_is_array(value))
		return add_json_array(settings, path, value);
	AUTO_FREE char *spelled = json_is_string(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY);
	return settings_add(settings, path, spelled ? spelled : json_string_value(value));
}

static bool parse_json(struct settings *settings, const char *text)
{
	AUTO_FREE char *plain = xstrdup(text);
	bool certain = blank_json_extras(plain);
	if (!*text_trim(plain))
		return certain;
	json_auto_t *top = json_loads(plain, JSON_REJECT_DUPLICATES, NULL);
	certain &= json_is_object(top);
	if (!top)
		top = json_loads(plain, 0, NULL);
	return top && add_json(settings, &(struct key_path){ 0 }, top) && certain;
}

static bool parse_lines(struct settings *settings, const char *text, bool has_keys)
{
	AUTO(strv) lines = { 0 };
	strv_split_words(&lines, text, "\r\n");
	bool whole = true;
	vec_each(line, &lines) {
		char *value = text_trim(*line);
		if (!*value || *value == '#' || (has_keys && *value == ';'))
			continue;
		AUTO(key_path)
		path = key_path_with(&(struct key_path){ 0 }, has_keys ? text_trim(strsep(&value, "=")) : "line");
		whole &= settings_add(settings, &path, value ? text_trim(value) : "");
	}
	return whole;
}

bool settings_parse(struct settings *settings, enum settings_format format, const struct buf *text)
{
	const char *start = buf_text(text) + utf8_mark_length(buf_text(text));
	if (strlen(buf_text(text)) != text->len)
		return false;
	switch (format) {
	case FORMAT_JSON:
		return parse_json(settings, start);
	case FORMAT_TOML:
		return settings_parse_toml(settings, start);
	case FORMAT_YAML:
		return settings_parse_yaml(settings, start);
	case FORMAT_INI:
	case FORMAT_LINES:
		return parse_lines(settings, start, format == FORMAT_INI);
	default:
		return false;
	}
}

bool settings_may_have_key(const struct strv *globs, const char *text)
{
	vec_each(glob, globs) {
		const char *end = *glob + strlen(*glob) - (text_ends_with(*glob, ".*") ? 2 : 0);
		const char *word = end;
		while (word > *glob && !strchr(".*]", word[-1]))
			word--;
		if (memmem(text, strlen(text), word, (size_t)(end - word)))
			return true;
	}
	return false;
}
