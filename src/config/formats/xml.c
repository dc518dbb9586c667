/* XML without a document type, in which an element holds either text or other elements. */
#include "base/text.h"
#include "config/formats/formats.h"

static const char *after(const char *at, const char *end)
{
	at = strstr(at, end);
	return at ? at + strlen(end) : NULL;
}

/* Reads up to the next tag, without comments. Returns that, or the end; or NULL if something is not closed. */
static const char *read_text(const char *at, struct buf *spelled, struct buf *value)
{
	while (at && *at) {
		const char *start = at;
		const char *data = text_after(at, "<![CDATA[");
		if (text_after(at, "<!--") || text_after(at, "<?")) {
			at = after(at, at[1] == '?' ? "?>" : "-->");
			continue;
		}
		if (*at == '<' && !data)
			break;
		if (!(at = data ? after(data, "]]>") : strchrnul(at, '<')))
			break;
		buf_add(spelled, start, (size_t)(at - start));
		buf_add(value, data ? data : start, (size_t)(data ? at - strlen("]]>") - data : at - start));
	}
	return at;
}

static const char *end_of_tag(const char *at)
{
	while (at && *(at += strcspn(at, "\"'>")) && *at != '>')
		at = after(at + 1, *at == '"' ? "\"" : "'");
	return at && *at ? at + 1 : NULL;
}

static enum copied copy_element(struct filter *filter, const struct setting_key *parent, const char **at);

/* Leaves *at on the closing tag. */
static enum copied copy_content(struct filter *filter, const struct setting_key *key, const char **at)
{
	for (bool has_children = false;; has_children = true) {
		AUTO(buf) spelled = { 0 };
		AUTO(buf) value = { 0 };
		if (!(*at = read_text(*at, &spelled, &value)) || !**at)
			return MALFORMED;
		bool is_last = text_after(*at, "</");
		if (is_last && !has_children)
			return filter_add(filter, key, value.data ? text_trim(value.data) : "", buf_text(&spelled),
					  spelled.len);
		size_t before = filter->out.len;
		buf_printf(&filter->out, "\n%*s", 2 * (key->depth - is_last), "");
		if (is_last)
			return filter_omits(filter, key) ? DROPPED : KEPT;
		enum copied child = copy_element(filter, key, at);
		if (child == MALFORMED)
			return MALFORMED;
		if (child == DROPPED)
			buf_truncate(&filter->out, before);
	}
}

static enum copied copy_element(struct filter *filter, const struct setting_key *parent, const char **at)
{
	const char *start = *at;
	AUTO_FREE char *name = xstrndup(start + 1, strcspn(start + 1, " \t\n/>"));
	if (!*name || *name == '!' || parent->depth > NESTING_LIMIT || filter->is_past_limit ||
	    !(*at = end_of_tag(start)))
		return MALFORMED;
	AUTO(setting_key) key = setting_key_below(parent, name);
	const char *rest = start + 1 + strlen(name);
	AUTO_FREE char *attributes = xstrndup(rest, (size_t)(*at - 1 - rest));
	bool is_empty = text_ends_with(attributes, "/");
	enum copied tag =
		filter_add(filter, &key, strchr(attributes, '=') ? attributes : "", start, (size_t)(*at - start));
	if (is_empty)
		return tag;

	enum copied content = copy_content(filter, &key, at);
	const char *end = content == MALFORMED ? NULL : text_after(*at + strlen("</"), name);
	if (!end || !(*at = text_after(end + strspn(end, " \t\n"), ">")))
		return MALFORMED;
	buf_printf(&filter->out, "</%s>", name);
	return tag == KEPT ? content : DROPPED;
}

bool copy_xml(struct filter *filter, const char *text)
{
	AUTO(buf) outside = { 0 };
	/* The declaration names the encoding. */
	const char *declared = text_after(text, "<?xml") ? after(text, "?>") : NULL;
	if (declared)
		buf_printf(&filter->out, "%.*s\n", (int)(declared - text), text);
	text = read_text(text, &outside, &outside);
	if (!text || !*text || copy_element(filter, &(struct setting_key){ 0 }, &text) != KEPT)
		return false;
	buf_puts(&filter->out, "\n");
	text = read_text(text, &outside, &outside);
	return text && !*text;
}
