#include "config/expand.h"

#include <ctype.h>

#include "base/text.h"

struct reference {
	char *name;
	char *fallback; /* or NULL */
};

static void reference_free(struct reference *reference)
{
	free(reference->name);
	free(reference->fallback);
}

static bool starts_at_home(const char *text)
{
	return text[0] == '~' && (text[1] == '/' || !text[1]);
}

char *expand_home(const char *text, const char *home)
{
	return starts_at_home(text) ? xasprintf("%s%s", home, text + 1) : xstrdup(text);
}

size_t variable_name_length(const char *text)
{
	size_t len = 0;
	while (text[len] == '_' || isalpha((unsigned char)text[len]) || (len && isdigit((unsigned char)text[len])))
		len++;
	return len;
}

/* Reads a variable, or else one character, and returns what follows. */
static const char *read_piece(const char *text, struct reference *reference)
{
	size_t brace = text[0] == '$' && text[1] == '{';
	size_t len = text[0] == '$' ? variable_name_length(text + 1 + brace) : 0;
	const char *end = text + 1 + brace + len;
	const char *fallback = len && brace ? text_after(end, ":-") : NULL;
	if (fallback)
		end = fallback + strcspn(fallback, "${}");
	if (!len || (brace && *end != '}'))
		return text + (text[0] == '$' && text[1] == '$' ? 2 : 1);
	reference->name = xstrndup(text + 1 + brace, len);
	reference->fallback = fallback ? xstrndup(fallback, (size_t)(end - fallback)) : NULL;
	return end + brace;
}

static char *expand(const char *text, const char *home, bool use_variables)
{
	AUTO(buf) out = { 0 };
	if (starts_at_home(text)) {
		buf_puts(&out, home);
		text++;
	}
	for (const char *next; *text; text = next) {
		AUTO(reference) reference = { 0 };
		next = read_piece(text, &reference);
		const char *value = reference.name && use_variables ? getenv(reference.name) : NULL;
		AUTO_FREE char *fallback = reference.fallback ? expand_home(reference.fallback, home) : NULL;
		if (!reference.name)
			buf_add(&out, text, 1);
		else if (value && *value)
			buf_puts(&out, value);
		else if (fallback && *fallback)
			buf_puts(&out, fallback);
		else
			return NULL;
	}
	return buf_take(&out);
}

char *expand_path(const char *text, const char *home)
{
	return expand(text, home, true);
}

char *expand_defaults(const char *text, const char *home)
{
	return expand(text, home, false);
}

void expand_list_variables(const char *text, struct strv *names)
{
	while (*text) {
		AUTO(reference) reference = { 0 };
		text = read_piece(text, &reference);
		if (reference.name)
			strv_add(names, reference.name);
	}
}
