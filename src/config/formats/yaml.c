/* YAML as people write settings in it: one document, whose keys are strings. Each entry keeps its column. */
#include "base/text.h"
#include "config/formats/formats.h"

struct reader {
	struct filter *filter;
	const char *text;
	const char *at;
};

static enum copied copy_node(struct reader *reader, const struct setting_key *key, int parent);

static int column(const struct reader *reader)
{
	const char *line_end = memrchr(reader->text, '\n', (size_t)(reader->at - reader->text));
	return (int)(reader->at - (line_end ? line_end + 1 : reader->text));
}

static bool has_mark(const char *at, char mark)
{
	return *at == mark && strchr(" \t\n", at[1]);
}

static bool starts_comment(const char *at)
{
	return (*at == ' ' || *at == '\t') && at[1] == '#';
}

static const char *end_of_words(const char *at, bool is_key)
{
	while (*at && *at != '\n' && !starts_comment(at) && !(is_key && has_mark(at, ':')))
		at++;
	return at;
}

/* Returns the colon that ends a key, or NULL if there is no key. */
static const char *read_key(const char *at, struct buf *name)
{
	bool is_quoted = *at == '"' || *at == '\'';
	const char *end = is_quoted ? read_quoted(at, name) : strchr("[{|>", *at) ? NULL : end_of_words(at, true);
	if (end && !is_quoted)
		buf_add(name, at, (size_t)(end - at));
	return end && has_mark(end += strspn(end, " \t"), ':') ? end : NULL;
}

/* Text without quotes goes on in the lines that are indented further than its parent. */
static enum copied copy_words(struct reader *reader, const struct setting_key *key, int parent)
{
	AUTO(buf) spelled = { 0 };
	bool is_block = strchr("|>", *reader->at);
	for (const char *start = reader->at;;) {
		reader->at =
			is_block && spelled.len ? strchrnul(reader->at, '\n') : end_of_words(reader->at, false);
		buf_add(&spelled, start, (size_t)(reader->at - start));
		start = strchrnul(reader->at, '\n');
		struct reader next = { NULL, reader->text, start + strspn(start, " \t\n") };
		if (!*next.at || column(&next) <= parent || (!is_block && *next.at == '#'))
			break;
		reader->at = next.at;
	}
	AUTO_FREE char *value = xstrdup(buf_text(&spelled));
	return filter_add(reader->filter, key, text_trim(value), buf_text(&spelled), spelled.len);
}

/* A list may stand in the column of its key. */
static bool has_value(const struct reader *reader, int parent, bool is_member)
{
	int found = column(reader);
	return *reader->at && (found > parent || (found == parent && is_member && has_mark(reader->at, '-')));
}

static enum copied copy_entry(struct reader *reader, const struct setting_key *parent, int indent, bool is_member)
{
	AUTO(buf) name = { 0 };
	const char *mark = is_member ? read_key(reader->at, &name) : reader->at;
	if (!mark)
		return MALFORMED;
	AUTO(setting_key) member = setting_key_below(parent, name.data ? text_trim(name.data) : "");
	struct setting_key item = { parent->path, parent->name, member.depth };
	buf_printf(&reader->filter->out, "\n%*s%.*s ", indent, "", (int)(mark + 1 - reader->at), reader->at);

	/* An anchor or a tag comes before the value. */
	for (reader->at = skip_blank(mark + 1); *reader->at == '&' || *reader->at == '!';) {
		size_t len = strcspn(reader->at, " \t\n");
		buf_printf(&reader->filter->out, "%.*s ", (int)len, reader->at);
		reader->at = skip_blank(reader->at + len);
	}
	return has_value(reader, indent, is_member) ? copy_node(reader, is_member ? &member : &item, indent)
						    : DROPPED;
}

/* One that has lost all its entries goes too, since it would read as null. */
static enum copied copy_entries(struct reader *reader, const struct setting_key *key, bool are_members)
{
	enum copied result = DROPPED;
	int indent = column(reader);
	while (*reader->at && column(reader) == indent && are_members != has_mark(reader->at, '-') &&
	       !text_after(reader->at, "...")) {
		size_t before = reader->filter->out.len;
		enum copied entry = copy_entry(reader, key, indent, are_members);
		if (entry == MALFORMED)
			return MALFORMED;
		if (entry == KEPT)
			result = KEPT;
		else
			buf_truncate(&reader->filter->out, before);
		reader->at = skip_blank(reader->at);
	}
	return key->path && filter_omits(reader->filter, key) ? DROPPED : result;
}

static enum copied copy_node(struct reader *reader, const struct setting_key *key, int parent)
{
	AUTO(buf) name = { 0 };
	bool is_list = has_mark(reader->at, '-');
	if (key->depth > NESTING_LIMIT || reader->filter->is_past_limit)
		return MALFORMED;
	if (is_list || read_key(reader->at, &name))
		return copy_entries(reader, key, !is_list);
	return strchr("[{\"'", *reader->at) ? copy_inline(reader->filter, key, &reader->at, ':')
					    : copy_words(reader, key, parent);
}

static const char *skip_marker(const char *at, const char *marker)
{
	at = skip_blank(at);
	return text_after(at, marker) ? skip_blank(at + strlen(marker)) : at;
}

bool copy_yaml(struct filter *filter, const char *text)
{
	struct reader reader = { filter, text, skip_marker(text, "---") };
	if (text_after(reader.at, "{}"))
		reader.at += strlen("{}");
	else if (copy_entries(&reader, &(struct setting_key){ 0 }, true) == MALFORMED)
		return false;
	buf_puts(&filter->out, "\n");
	return !*skip_marker(reader.at, "...");
}
