/* git's config. */
#include "base/text.h"
#include "config/formats/formats.h"
#include "config/formats/git_syntax.h"
#include "config/secret_rule.h"

static void add_value(struct buf *line, const char *value)
{
	bool needs_quotes = strpbrk(value, "#;\r") || *value == ' ' || text_ends_with(value, " ");
	buf_puts(line, needs_quotes ? " = \"" : " = ");
	static const char special[] = "\t\b\n\\\"";
	for (size_t len; *value; value += len) {
		len = strcspn(value, special);
		if (len)
			buf_add(line, value, len);
		else
			buf_printf(line, "\\%c", "tbn\\\""[strchr(special, value[len++]) - special]);
	}
	buf_puts(line, needs_quotes ? "\"" : "");
}

/* section is the header that the copy is under so far. */
static void copy_entry(struct filter *filter, const char *text, const struct gitconfig_entry *entry, char **section)
{
	/* Without its login, url.<base>.insteadOf still leads to the right place. */
	char *stripped = secret_rule_strip_logins(entry->key);
	filter->found_secret |= stripped != NULL;
	const char *start = text + entry->start;
	/* The name as it was spelled has the capitals that part its words. */
	AUTO(setting_key)
	key = { stripped ? stripped : xstrdup(entry->key), xstrndup(start, strlen(strrchr(entry->key, '.') + 1)) };
	if (*key.path == '.') /* git skips what comes before the first section. */
		return;

	AUTO(buf) header = { 0 };
	AUTO(buf) line = { 0 };
	gitconfig_add_header(&header, key.path);
	buf_printf(&line, "\t%s", key.name);
	if (memchr(start, '=', entry->end - entry->start))
		add_value(&line, entry->value);
	buf_puts(&line, "\n");

	size_t before = filter->out.len;
	buf_puts(&filter->out, same_text(*section, header.data) ? "" : header.data);
	if (filter_add(filter, &key, entry->value, line.data, line.len) == KEPT)
		replace_text(section, buf_take(&header));
	else
		buf_truncate(&filter->out, before);
}

bool copy_git(struct filter *filter, const char *text)
{
	AUTO(gitconfig) config = { 0 };
	AUTO_FREE char *section = NULL;
	if (!gitconfig_parse(&config, &(struct buf){ (char *)text, strlen(text) }))
		return false;
	vec_each(entry, &config)
		if (!filter->is_past_limit)
			copy_entry(filter, text, entry, &section);
	return true;
}
