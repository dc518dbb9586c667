#include "policy/expand.h"

#include <ctype.h>
#include <string.h>

#include "base/buf.h"

static int starts_at_home(const char *text)
{
	return text[0] == '~' && (text[1] == '/' || !text[1]);
}

char *expand_home(const char *text, const char *home)
{
	return starts_at_home(text) ? xasprintf("%s%s", home, text + 1) : xstrdup(text);
}

static size_t name_length(const char *text)
{
	size_t len = 0;
	while (text[len] == '_' || isalpha((unsigned char)text[len]) || (len && isdigit((unsigned char)text[len])))
		len++;
	return len;
}

char *expand_path(const char *text, const char *home)
{
	AUTO(buf) out = { 0 };
	if (starts_at_home(text)) {
		buf_puts(&out, home);
		text++;
	}
	while (*text) {
		size_t brace = text[0] == '$' && text[1] == '{';
		size_t len = text[0] == '$' ? name_length(text + 1 + brace) : 0;
		if (!len || (brace && text[2 + len] != '}')) {
			buf_add(&out, text, 1);
			text += text[0] == '$' && text[1] == '$' ? 2 : 1;
			continue;
		}
		AUTO_FREE char *name = xstrndup(text + 1 + brace, len);
		const char *value = getenv(name);
		if (!value || !*value)
			return NULL;
		buf_puts(&out, value);
		text += 1 + len + 2 * brace;
	}
	return buf_take(&out);
}
