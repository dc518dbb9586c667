#include "config/secret_rule.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/text.h"
#include "config/embedded.h"

static bool is_glob_for(const char *entry, const char *text)
{
	return fnmatch(entry, text, 0) == 0;
}

static bool starts(const char *entry, const char *text)
{
	return text_after(text, entry) != NULL;
}

static bool is_in(const char *entry, const char *text)
{
	return strstr(text, entry) != NULL;
}

static bool is_listed(const char *kind, bool (*test)(const char *entry, const char *text), const char *text)
{
	AUTO(strv) lines = { 0 };
	shipped_lines(shipped_secrets, &lines);
	vec_each(line, &lines) {
		const char *entry = text_after(*line, kind);
		if (entry && test(entry + 1, text))
			return true;
	}
	return false;
}

static char *spell_name(const char *name)
{
	AUTO(buf) words = { 0 };
	buf_puts(&words, "_");
	for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
		if (isalnum(*at))
			buf_printf(&words, "%c", toupper(*at));
		if (isalnum(*at) && (!isalnum(at[1]) || (islower(*at) && isupper(at[1]))))
			buf_puts(&words, "_");
	}
	return buf_take(&words);
}

static bool is_loopback(const char *host)
{
	AUTO_FREE char *name = xstrndup(host, strcspn(host, *host == '[' ? "]" : ":/ \t\"'"));
	return text_is_one_of(name, ARGV("localhost", "127.0.0.1", "[::1"));
}

char *secret_rule_strip_logins(const char *value)
{
	AUTO(buf) rest = { 0 };
	const char *done = value;
	for (const char *at = value; (at = strstr(at, "://"));) {
		at += strlen("://");
		const char *end = memrchr(at, '@', strcspn(at, "/ \t\n"));
		if (!end || !memchr(at, ':', (size_t)(end - at)) || is_loopback(end + 1))
			continue;
		buf_add(&rest, done, (size_t)(at - done));
		done = end + 1;
	}
	return done == value ? NULL : xasprintf("%s%s", buf_text(&rest), done);
}

bool secret_rule_matches_value(const char *value)
{
	AUTO_FREE char *stripped = secret_rule_strip_logins(value);
	return stripped || is_listed("prefix", starts, value) || is_listed("mark", is_in, value);
}

bool secret_rule_matches(const char *name, const char *value)
{
	AUTO_FREE char *words = spell_name(name);
	return secret_rule_matches_value(value) ||
	       (*value && is_listed("name", is_glob_for, words) && !is_listed("plain", is_glob_for, words));
}
