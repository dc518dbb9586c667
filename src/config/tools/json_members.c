#include "config/tools/json_members.h"

#include <jansson.h>

#include "base/text.h"
#include "base/utf8.h"

struct filter {
	const struct strv *names;
	json_member_test *keep;
	const void *data;
	struct buf out;
};

static void filter_free(struct filter *filter)
{
	buf_free(&filter->out);
}

static const char *skip_blanks(const char *at)
{
	return at + strspn(at, " \t\r\n");
}

/* Each of these returns what follows the part that starts at its argument, or NULL if that has no end. */
static const char *skip_string(const char *at)
{
	for (at++; *(at += strcspn(at, "\"\\")) == '\\' && at[1];)
		at += 2;
	return *at == '"' ? at + 1 : NULL;
}

static const char *skip_value(const char *at)
{
	if (*at != '{' && *at != '[') {
		size_t len = strspn(at, "+-.0123456789Eaeflnrstu");
		return *at == '"' ? skip_string(at) : len ? at + len : NULL;
	}
	for (size_t depth = 0; at && *(at += strcspn(at, "\"{}[]"));) {
		if (*at == '"')
			at = skip_string(at);
		else if (strchr("{[", *at++))
			depth++;
		else if (!--depth)
			return at;
	}
	return NULL;
}

static const char *copy_object(struct filter *filter, const char *at, bool is_top);

/* Appends the member, after separator, unless it is to go. */
static const char *copy_member(struct filter *filter, const char *start, const char *separator, bool is_top)
{
	const char *quote = skip_blanks(start);
	const char *end = *quote == '"' ? skip_string(quote) : NULL;
	if (!end || *skip_blanks(end) != ':')
		return NULL;
	const char *value = skip_blanks(skip_blanks(end) + 1);
	json_auto_t *decoded = json_loadb(quote, (size_t)(end - quote), JSON_DECODE_ANY, NULL);
	const char *name = decoded ? json_string_value(decoded) : "";
	if (!is_top && !filter->keep(name, filter->data))
		return skip_value(value);

	bool is_filtered = is_top && *value == '{' && strv_has(filter->names, name);
	end = is_filtered ? value : skip_value(value);
	if (!end)
		return NULL;
	buf_puts(&filter->out, separator);
	buf_add(&filter->out, start, (size_t)(end - start));
	return is_filtered ? copy_object(filter, value, false) : end;
}

static const char *copy_object(struct filter *filter, const char *at, bool is_top)
{
	buf_add(&filter->out, at++, 1);
	size_t empty = filter->out.len;
	for (bool more = *skip_blanks(at) != '}'; more;) {
		at = copy_member(filter, at, filter->out.len > empty ? "," : "", is_top);
		if (!at)
			return NULL;
		more = *skip_blanks(at) == ',';
		at = more ? skip_blanks(at) + 1 : at;
	}
	const char *end = skip_blanks(at);
	if (*end != '}')
		return NULL;
	buf_add(&filter->out, at, (size_t)(end + 1 - at));
	return end + 1;
}

bool json_members_filter(struct buf *text, const struct strv *names, json_member_test *keep, const void *data)
{
	AUTO(filter) filter = { names, keep, data };
	const char *start = skip_blanks(buf_text(text) + utf8_mark_length(buf_text(text)));
	const char *end = *start == '{' ? copy_object(&filter, start, true) : NULL;
	if (!end || *skip_blanks(end))
		return false;
	buf_puts(&filter.out, end);
	buf_free(text);
	*text = filter.out;
	filter.out = (struct buf){ 0 };
	return true;
}
