#include "base/words.h"

#include <ctype.h>

#include "base/escape.h"
#include "base/text.h"

bool words_split(struct strv *words, const char *text)
{
	while (*(text += strspn(text, " \t"))) {
		AUTO(buf) word = { 0 };
		for (; *text && !isblank((unsigned char)*text); text++) {
			bool quoted = *text == '"' || *text == '\'';
			const char *last = quoted ? strchr(text + 1, *text) : text;
			if (!last)
				return false;
			buf_add(&word, text + quoted, quoted ? (size_t)(last - text) - 1 : 1);
			text = last;
		}
		strv_add(words, buf_text(&word));
	}
	return true;
}

char *words_fill(const char *text, const char *const *pairs)
{
	struct buf out = { 0 };
	while (*text) {
		const char *const *pair = pairs;
		while (*pair && !text_after(text, *pair))
			pair += 2;
		buf_add(&out, *pair ? pair[1] : text, *pair ? strlen(pair[1]) : 1);
		text += *pair ? strlen(*pair) : 1;
	}
	return buf_take(&out);
}

char *words_join(const struct strv *words, const char *separator)
{
	struct buf text = { 0 };
	vec_each(word, words)
		buf_printf(&text, "%s%s", word == words->items ? "" : separator, *word);
	return buf_take(&text);
}

char *words_quote(const struct strv *words)
{
	struct buf text = { 0 };
	vec_each(word, words) {
		AUTO_FREE char *quoted = escape_shell(*word);
		buf_printf(&text, "%s%s", text.len ? " " : "", quoted);
	}
	return buf_take(&text);
}
