#include "config/secret_rule.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/text.h"
#include "config/embedded.h"

/* A part of a longer text. */
struct span {
	const char *at;
	size_t len;
};

/* How far a name, a value or a login inside a longer text is followed, which keeps the time linear. */
enum { NAME_LIMIT = 128, VALUE_LIMIT = 256, LOGIN_LIMIT = 4096 };

static struct span span_of(const char *text)
{
	return (struct span){ text, strlen(text) };
}

static struct span span_until(const char *text, const char *stops, size_t limit)
{
	size_t len = 0;
	while (len < limit && !strchr(stops, text[len]))
		len++;
	return (struct span){ text, len };
}

static bool starts(struct span entry, struct span text)
{
	return text.len > entry.len && *text.at == *entry.at && memcmp(text.at, entry.at, entry.len) == 0;
}

static bool has_digit_or_capital(const char *at, const char *end)
{
	while (at < end && !isdigit((unsigned char)*at) && !isupper((unsigned char)*at))
		at++;
	return at < end;
}

/* Names such as hf_llama3_8b_instruct are made of short words, and a token is not. */
static bool starts_token(struct span entry, struct span text)
{
	enum { LEAST_LENGTH = 20, LEAST_RUN = 12 };
	if (text.len < LEAST_LENGTH || !starts(entry, text))
		return false;
	const char *run = text.at + entry.len;
	for (const char *at = run; at <= text.at + text.len; at++) {
		if (at < text.at + text.len && isalnum((unsigned char)*at))
			continue;
		if (at - run >= LEAST_RUN && has_digit_or_capital(run, at))
			return true;
		run = at + 1;
	}
	return false;
}

static bool is_in(struct span entry, struct span text)
{
	const char *star = memchr(entry.at, '*', entry.len);
	size_t len = star ? (size_t)(star - entry.at) : entry.len;
	/* Both are so short that memmem() would spend most of its time on setting up. */
	for (size_t i = 0; i + len <= text.len; i++)
		if (text.at[i] == entry.at[0] && text.at[i + len - 1] == entry.at[len - 1] &&
		    memcmp(text.at + i, entry.at, len) == 0)
			return !star ||
			       is_in((struct span){ star + 1, entry.len - len - 1 }, span_of(text.at + i + len));
	return false;
}

static bool is_in_loosely(struct span entry, struct span text)
{
	if (text.len < entry.len)
		return false;
	AUTO_FREE char *mark = xstrndup(entry.at, entry.len);
	for (char *blank; (blank = strchr(mark, '_'));)
		*blank = ' ';
	return strcasestr(text.at, mark) != NULL;
}

static bool equals(struct span entry, struct span text)
{
	return text.len == entry.len && strncasecmp(text.at, entry.at, entry.len) == 0;
}

static bool line_has(const char *line, bool (*test)(struct span entry, struct span text), struct span text)
{
	const char *end = strchrnul(line, '\n');
	for (const char *at = line, *blank; at < end; at = blank + 1) {
		blank = memchr(at, ' ', (size_t)(end - at));
		blank = blank ? blank : end;
		if (test((struct span){ at, (size_t)(blank - at) }, text))
			return true;
	}
	return false;
}

/* The list is read in place, so nothing has to be set up or kept. Its few tabs are the quickest way through it. */
static bool is_listed(const char *kind, bool (*test)(struct span entry, struct span text), struct span text)
{
	size_t len = strlen(kind);
	for (const char *tab = shipped_secrets + len; (tab = strchr(tab + 1, '\t'));)
		if (*(tab - len - 1) == '\n' && memcmp(tab - len, kind, len) == 0 && line_has(tab + 1, test, text))
			return true;
	return false;
}

static bool ends_word(const unsigned char *at, const unsigned char *end)
{
	return at + 1 == end || !isalnum(at[1]) || (!isupper(*at) && isupper(at[1]) && !isdigit(*at)) ||
	       (isupper(*at) && isupper(at[1]) && at + 2 < end && islower(at[2]));
}

static bool looks_random(struct span value)
{
	enum { LEAST_RUN = 12 };
	size_t letters = 0;
	size_t digits = 0;
	for (size_t i = 0; i < value.len; i++) {
		unsigned char byte = (unsigned char)value.at[i];
		letters = isalnum(byte) ? letters + !isdigit(byte) : 0;
		digits = isalnum(byte) ? digits + !isalpha(byte) : 0;
		if (letters && digits && letters + digits >= LEAST_RUN)
			return true;
	}
	return false;
}

static bool is_named(const char *kind, const char *words)
{
	return is_listed(kind, is_in, span_of(words)) && !is_listed("plain", is_in, span_of(words));
}

/* Makes ^_DB_PASS_$ of ^_DB_PASS_PROD_2_$, in which end points at the "$". Returns whether it took anything off. */
static bool drop_variants(char *words, char *end)
{
	char *last = end - 1;
	for (;;) {
		while (last > words + 1 && (last[-1] == '_' || isdigit((unsigned char)last[-1])))
			last--;
		char *start = memrchr(words, '_', (size_t)(last - words));
		if (!start || !is_listed("variant", equals, (struct span){ start + 1, (size_t)(last - start - 1) }))
			break;
		last = start;
	}
	memcpy(last, "_$", sizeof("_$"));
	return last + 1 < end;
}

static bool is_secret_name(struct span name, struct span value)
{
	AUTO_FREE char *words = xcalloc(2 * name.len + sizeof("^_$"), 1);
	char *out = stpcpy(words, "^_");
	const unsigned char *end = (const unsigned char *)name.at + name.len;
	for (const unsigned char *at = (const unsigned char *)name.at; at < end; at++) {
		if (!isalnum(*at) && *at != '.')
			continue;
		*out++ = (char)toupper(*at);
		if (*at == '.' || ends_word(at, end))
			*out++ = '_';
	}
	*out = '$';
	return is_named("name", words) || (drop_variants(words, out) && is_named("name", words)) ||
	       (looks_random(value) && is_named("vague", words));
}

static bool is_word_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_' || byte == '-' || byte == '.';
}

static bool is_relative_path(struct span value)
{
	for (size_t i = 0; i < value.len; i++)
		if (!is_word_byte(value.at[i]) && value.at[i] != '/')
			return false;
	AUTO_FREE char *text = xasprintf("%.*s$", (int)value.len, value.at);
	return is_listed("file", is_in, span_of(text));
}

/* Base64 can start with a slash too. */
static bool is_path(struct span value)
{
	if (starts(span_of("~/"), value) || starts(span_of("./"), value) || starts(span_of("../"), value) ||
	    is_relative_path(value))
		return true;
	if (*value.at != '/' || memchr(value.at, '+', value.len) || memchr(value.at, '=', value.len))
		return false;
	const char *slash = memchr(value.at + 1, '/', value.len - 1);
	return slash && (slash - value.at > 3) && !has_digit_or_capital(value.at + 2, slash);
}

static bool is_secret_setting(struct span name, struct span value)
{
	return value.len && is_secret_name(name, value) && !is_path(value) && !is_listed("switch", equals, value);
}

static bool is_known_token(struct span word)
{
	enum { LEAST_LENGTH = 7 };
	return word.len >= LEAST_LENGTH &&
	       (is_listed("prefix", starts, word) || is_listed("weak", starts_token, word));
}

/* As in "?token=...", "-Ddb.password=..." or a member of a JSON object. */
static bool starts_secret_setting(struct span word)
{
	enum { LEAST_LENGTH = 6 };
	const char *at = word.at + word.len;
	at += *at == '"' || *at == '\'';
	if (word.len > NAME_LIMIT || (*at != '=' && (*at != ':' || !at[1] || !strchr(" \"'", at[1]))))
		return false;
	struct span value = span_until(at + 1 + strspn(at + 1, " \"'"), " \t\r\n\"'&;", VALUE_LIMIT);
	return value.len >= LEAST_LENGTH && *value.at != '$' && is_secret_setting(word, value);
}

static bool holds_secret_word(const char *value)
{
	for (const char *at = value; *at;) {
		struct span word = { at, 0 };
		while (is_word_byte(at[word.len]))
			word.len++;
		if (word.len && (is_known_token(word) || starts_secret_setting(word)))
			return true;
		at += MAX(word.len, 1);
	}
	return false;
}

static bool is_loopback(const char *host)
{
	struct span name = span_until(host, *host == '[' ? "]" : ":/?#) \t\r\n\"'", NAME_LIMIT);
	AUTO_FREE char *text = xstrndup(name.at, name.len);
	return text_index(ARGV("localhost", "[::1", "0.0.0.0"), text) >= 0 ||
	       (text_after(text, "127.") && !text[strspn(text, "0123456789.")]);
}

static bool has_port(const char *host)
{
	const char *colon =
		host + strspn(host, "0123456789.-_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
	size_t digits = colon > host && *colon == ':' ? strspn(colon + 1, "0123456789") : 0;
	return digits && !isalpha((unsigned char)colon[1 + digits]) && !text_after(host, "sha256:");
}

/* As in a proxy's user:password@host:8080, or MySQL's user:password@tcp(host)/db. */
static bool holds_bare_login(const char *value)
{
	for (const char *at = value; (at = strchr(at, '@')); at++) {
		const char *host = text_after(at, "@tcp(");
		if ((!host && !has_port(at + 1)) || is_loopback(host ? host : at + 1))
			continue;
		const char *start = at;
		while (start > value && at - start < VALUE_LIMIT && !strchr(" \t\r\n\"',", start[-1]))
			start--;
		size_t len = (size_t)(at - start);
		if (memchr(start, ':', len) && at[-1] != ':' && !memmem(start, len, "://", strlen("://")))
			return true;
	}
	return false;
}

static bool holds_secret(const char *value)
{
	return holds_secret_word(value) || holds_bare_login(value) ||
	       is_listed("mark", is_in_loosely, span_of(value));
}

/* The "@" that ends the login, or NULL. People leave a slash in a password unescaped. */
static const char *find_login_end(const char *authority)
{
	struct span part = span_until(authority, "/ \t\r\n", LOGIN_LIMIT);
	const char *end = memrchr(part.at, '@', part.len);
	const char *colon = memchr(part.at, ':', part.len);
	if (end || !colon || *authority == '[' || !colon[1] || strchr("${/", colon[1]) ||
	    colon + 1 + strspn(colon + 1, "0123456789") >= part.at + span_until(part.at, "/,; \"'", part.len).len)
		return end;
	return memchr(part.at, '@', span_until(authority, " \t\r\n", VALUE_LIMIT).len);
}

static bool is_secret_login(struct span login)
{
	enum { LEAST_TOKEN_LENGTH = 16 };
	const char *colon = memchr(login.at, ':', login.len);
	if (colon && colon + 1 < login.at + login.len)
		return true;
	return is_known_token(login) ||
	       (login.len >= LEAST_TOKEN_LENGTH && !memchr(login.at, '@', login.len) &&
		!memchr(login.at, '%', login.len) && has_digit_or_capital(login.at, login.at + login.len));
}

/* NULL if there is no such login. */
static char *without_secret_logins(const char *value)
{
	AUTO(buf) rest = { 0 };
	const char *done = value;
	for (const char *at = value; (at = strstr(at, "://"));) {
		at += strlen("://");
		const char *end = find_login_end(at);
		if (!end || !is_secret_login((struct span){ at, (size_t)(end - at) }) || is_loopback(end + 1))
			continue;
		buf_add(&rest, done, (size_t)(at - done));
		at = done = end + 1;
	}
	return done == value ? NULL : xasprintf("%s%s", buf_text(&rest), done);
}

char *secret_rule_strip_logins(const char *value)
{
	AUTO_FREE char *rest = without_secret_logins(value);
	return rest && !secret_rule_matches_value(rest) ? take_ptr(&rest) : NULL;
}

bool secret_rule_matches_value(const char *value)
{
	AUTO_FREE char *rest = without_secret_logins(value);
	return rest || holds_secret(value);
}

bool secret_rule_matches(const char *name, const char *value)
{
	return is_secret_setting(span_of(name), span_of(value)) || secret_rule_matches_value(value);
}

bool secret_rule_skips_directory(const char *name)
{
	return is_listed("packages", equals, span_of(name));
}

char *secret_rule_backup_of(const char *path)
{
	const char *suffix = text_ends_with(path, "~") ? strrchr(path, '~') : strrchr(path, '.');
	return suffix && is_listed("backup", equals, span_of(suffix)) ? xstrndup(path, (size_t)(suffix - path))
								      : NULL;
}
