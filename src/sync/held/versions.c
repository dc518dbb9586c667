#include "sync/held/versions.h"

#include "base/path.h"
#include "base/text.h"

void held_version_free(struct held_version *version)
{
	buf_free(&version->text);
}

bool held_versions_matter(const struct held_row *row)
{
	return row->harmless.len || row->kind == HELD_PATHS;
}

/* The first character of the first of the row's globs that matches; "!" if none does. */
static char mark_of(const struct held_row *row, const struct key_value *setting)
{
	vec_each(glob, &row->harmless)
		if (held_glob_matches(*glob + (**glob == '!' || **glob == '+'), setting))
			return **glob;
	return '!';
}

static bool is_same(const struct key_value *a, const struct key_value *b)
{
	return streq(a->place, b->place) && streq(a->value, b->value);
}

static bool has_key(const struct settings *settings, const char *key)
{
	vec_each(setting, settings)
		if (streq(setting->key, key))
			return true;
	return false;
}

/* The first key that is not harmless and differs, or NULL. Order counts, since the last of two values wins. */
static const char *risky_key(const struct held_row *row, const struct settings *old, const struct settings *new)
{
	size_t i = 0;
	for (size_t j = 0;; j++) {
		while (i < old->len && !strchr("!+", mark_of(row, &old->items[i])))
			i++;
		const struct key_value *was = i < old->len ? &old->items[i] : NULL;
		if (j == new->len)
			return was ? was->key : NULL;
		const struct key_value *is = &new->items[j];
		if (was && is_same(was, is))
			i++;
		else if (mark_of(row, is) == '!')
			return was && !has_key(new, was->key) ? was->key : is->key;
	}
}

static bool parse(struct settings *settings, const struct held_row *row, const struct held_version *version)
{
	return !version->unreadable && settings_parse(settings, row->format, &version->text);
}

static bool may_matter(const struct held_row *row, const struct held_version *version)
{
	vec_each(word, &row->mentions)
		if (strstr(buf_text(&version->text), *word))
			return true;
	return !row->mentions.len || version->unreadable;
}

static char *settings_reason(const struct held_row *row, const struct held_version *old,
			     const struct held_version *new)
{
	AUTO(settings) before = { 0 };
	AUTO(settings) after = { 0 };
	if (!may_matter(row, old) && !may_matter(row, new))
		return NULL;
	if (!parse(&before, row, old) || !parse(&after, row, new))
		return xasprintf("%s, and its keys cannot be told", row->reason);
	const char *key = risky_key(row, &before, &after);
	return key ? xasprintf("%s; see %.200s", row->reason, key) : NULL;
}

/* Python runs the lines of a .pth file that start with "import". PyTorch's files of that name are binary. */
static bool has_import(const struct held_version *version)
{
	const char *text = buf_text(&version->text);
	return strlen(text) == version->text.len && (strstr(text, "import ") || strstr(text, "import\t"));
}

char *held_versions_reason(const struct held_row *row, const struct held_version *old,
			   const struct held_version *new)
{
	if (row->kind >= HELD_ACTIVATION && !new->mode)
		return NULL;
	if (row->kind == HELD_PATHS)
		return has_import(new) ? xstrdup(row->reason) : NULL;
	bool are_files = (!old->mode || S_ISREG(old->mode)) && (!new->mode || S_ISREG(new->mode));
	return row->harmless.len && are_files ? settings_reason(row, old, new) : xstrdup(row->reason);
}

bool held_version_is_cache(const char *path, const struct held_version *version)
{
	/* The header is laid out in PEP 552. With these flags, Python uses the file whatever the source says. */
	enum { HEADER_SIZE = 16, FLAGS_AT = 4, UNCHECKED = 1 };
	AUTO_FREE char *parent = path_parent(path);
	const struct buf *text = &version->text;
	return streq(path_name(parent), "__pycache__") && S_ISREG(version->mode) && text->len >= HEADER_SIZE &&
	       memcmp(text->data + 2, "\r\n", 2) == 0 && text->data[FLAGS_AT] != UNCHECKED;
}
