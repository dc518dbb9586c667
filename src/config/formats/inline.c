/* What TOML and YAML have in common: strings, and lists and tables in brackets. */
#include "base/text.h"
#include "config/formats/formats.h"

const char *read_quoted(const char *at, struct buf *value)
{
	char quote = *at;
	size_t count = at[1] == quote && at[2] == quote ? 3 : 1;
	for (at += count; *at; at++) {
		size_t run = 0;
		while (run <= count + 1 && at[run] == quote)
			run++;
		/* YAML doubles a single quote, and TOML lets a long string end in a quote. */
		if (count == 1 && quote == '\'' && run > 1)
			at++;
		else if (count == 1 ? run > 0 : run == count)
			return at + count;
		bool is_escape = quote == '"' && *at == '\\' && at[1];
		at += is_escape;
		buf_add(value, is_escape && strchr("nrt", *at) ? " " : at, 1);
	}
	return NULL;
}

const char *skip_blank(const char *at)
{
	while (*(at += strspn(at, " \t\n")) == '#')
		at += strcspn(at, "\n");
	return at;
}

/* In YAML a word may hold blanks and colons, as a URL does. */
static const char *read_word(const char *at, const char *ends, struct buf *value)
{
	if (*at == '"' || *at == '\'')
		return read_quoted(at, value);
	const char *end = at;
	while (!strchr(ends, *end) && !(*end == ':' && strchr(" \n", end[1])) &&
	       !(*end == '#' && end > at && strchr(" \t", end[-1])))
		end++;
	while (end > at && strchr(" \t", end[-1]))
		end--;
	buf_add(value, at, (size_t)(end - at));
	return end > at ? end : NULL;
}

const char *read_dotted_key(const char *at, const struct setting_key *parent, struct setting_key *key)
{
	for (;; at++) {
		AUTO(buf) name = { 0 };
		if (parent->depth > NESTING_LIMIT || !(at = read_word(at + strspn(at, " \t"), ".=]#, \t\n", &name)))
			return NULL;
		struct setting_key below = setting_key_below(parent, buf_text(&name));
		setting_key_free(key);
		*key = below;
		parent = key;
		if (*(at += strspn(at, " \t")) != '.')
			return at;
	}
}

enum copied copy_member(struct filter *filter, const struct setting_key *table, const char **at, char separator)
{
	AUTO(setting_key) key = { 0 };
	AUTO(buf) name = { 0 };
	const char *end = separator == '=' ? read_dotted_key(*at, table, &key) : read_word(*at, ",[]{}\n", &name);
	if (!end || *(end += strspn(end, " \t")) != separator)
		return MALFORMED;
	if (!key.path)
		key = setting_key_below(table, buf_text(&name));
	buf_add(&filter->out, *at, (size_t)(end - *at));
	buf_printf(&filter->out, "%c ", separator);
	*at = skip_blank(end + 1);
	return copy_inline(filter, &key, at, separator);
}

/* In the words of a command, an option is the name of the next one. */
static enum copied copy_item(struct filter *filter, const struct setting_key *list, const char **at, char separator,
			     char **option)
{
	AUTO_FREE char *name = take_ptr(option);
	AUTO(buf) word = { 0 };
	if (read_word(*at, ",[]{}\n", &word) && text_after(buf_text(&word), "--") && !strchr(word.data, '='))
		*option = buf_take(&word);
	return copy_inline(filter, &(struct setting_key){ list->path, name ? name : list->name, list->depth + 1 },
			   at, separator);
}

static enum copied copy_brackets(struct filter *filter, const struct setting_key *key, const char **at,
				 char separator)
{
	char close = **at == '[' ? ']' : '}';
	AUTO_FREE char *option = NULL;
	const char *comma = "";
	buf_add(&filter->out, *at, 1);
	for (*at = skip_blank(*at + 1); **at != close; *at = skip_blank(*at + (**at == ','))) {
		size_t before = filter->out.len;
		buf_puts(&filter->out, comma);
		enum copied item = close == ']' ? copy_item(filter, key, at, separator, &option)
						: copy_member(filter, key, at, separator);
		if (item == MALFORMED || (*(*at = skip_blank(*at)) != ',' && **at != close))
			return MALFORMED;
		if (item == KEPT)
			comma = ", ";
		else
			buf_truncate(&filter->out, before);
	}
	buf_add(&filter->out, (*at)++, 1);
	return filter_omits(filter, key) ? DROPPED : KEPT;
}

enum copied copy_inline(struct filter *filter, const struct setting_key *key, const char **at, char separator)
{
	if (key->depth > NESTING_LIMIT || filter->is_past_limit)
		return MALFORMED;
	if (**at == '[' || **at == '{')
		return copy_brackets(filter, key, at, separator);
	AUTO(buf) value = { 0 };
	const char *start = *at;
	const char *end = read_word(start, separator == '=' ? ",]}#\n" : ",]}\n", &value);
	if (!end)
		return MALFORMED;
	*at = end;
	return filter_add(filter, key, buf_text(&value), start, (size_t)(end - start));
}

/* JSON is a part of what YAML has in brackets. */
bool copy_json(struct filter *filter, const char *text)
{
	AUTO(setting_key) top = { xstrdup(""), xstrdup("") };
	text = skip_blank(text);
	return *text == '{' && copy_inline(filter, &top, &text, ':') == KEPT && !*skip_blank(text);
}
