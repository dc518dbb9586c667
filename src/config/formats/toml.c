/* TOML. */
#include "base/text.h"
#include "config/formats/formats.h"

/* A table's name alone makes no secret of its members, which are judged one by one. */
static enum copied copy_header(struct filter *filter, const char **at, struct setting_key *table)
{
	const char *close = text_after(*at, "[[") ? "]]" : "]";
	const char *start = *at;
	const char *end = read_dotted_key(start + strlen(close), &(struct setting_key){ 0 }, table);
	if (!end || !(end = text_after(end, close)))
		return MALFORMED;
	*at = end;
	return filter_add(filter, table, "", start, (size_t)(end - start));
}

bool copy_toml(struct filter *filter, const char *text)
{
	AUTO(setting_key) table = { 0 };
	while (*(text = skip_blank(text))) {
		size_t before = filter->out.len;
		enum copied line =
			*text == '[' ? copy_header(filter, &text, &table) : copy_member(filter, &table, &text, '=');
		if (line == MALFORMED || !strchr("#\n", text[strspn(text, " \t")]))
			return false;
		if (line == KEPT)
			buf_puts(&filter->out, "\n");
		else
			buf_truncate(&filter->out, before);
	}
	return true;
}
