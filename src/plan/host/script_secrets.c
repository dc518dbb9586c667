#include "plan/host/script_secrets.h"

#include "base/pattern.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "config/secret_rule.h"

/* A larger file was built and not written, and its libraries have examples of secrets. */
enum { SIZE_LIMIT = 64 << 10, LEAST_TOKEN_LENGTH = 24 };

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Neither an expansion nor a regular expression. */
static bool is_literal(const char *value)
{
	return !strpbrk(value, "$`\\[({|*");
}

/* As in "export NAME=value", "setenv NAME value" and "const NAME = 'value'". */
static bool assigns_secret(const char *line)
{
	size_t keyword = strspn(line, "abcdefghijklmnopqrstuvwxyz- ");
	AUTO_FREE char *name = xstrndup(line + keyword, strspn(line + keyword, CAPITALS));
	const char *end = line + keyword + strlen(name);
	const char *sign = end + strspn(end, " ");
	bool is_command = *sign != '=' && sign > end && text_after(line, "set") && line[keyword - 1] == ' ';
	if (!*name || (*sign != '=' && !is_command))
		return false;
	const char *start = is_command ? sign : sign + 1 + strspn(sign + 1, " ");
	bool is_quoted = *start == '"' || *start == '\'';
	AUTO_FREE char *value = xstrndup(start + is_quoted, strcspn(start + is_quoted, is_quoted ? "\"'" : " \t;"));
	return (is_quoted || is_command || start == end + 1) && is_literal(value) &&
	       secret_rule_matches(name, value);
}

static bool has_token(const char *line)
{
	AUTO(strv) words = { 0 };
	strv_split_words(&words, line, " \t\"'");
	vec_each(word, &words)
		if (strlen(*word) >= LEAST_TOKEN_LENGTH && is_literal(*word) && secret_rule_matches_value(*word))
			return true;
	return false;
}

bool script_holds_secret(const char *path)
{
	AUTO_FD int file = file_open_regular(AT_FDCWD, path);
	AUTO(buf) text = { 0 };
	AUTO(strv) lines = { 0 };
	if (file >= 0 && read_all(file, SIZE_LIMIT, &text) == 0)
		strv_split_words(&lines, buf_text(&text), "\r\n");
	vec_each(line, &lines)
		if (assigns_secret(text_trim(*line)) || has_token(*line))
			return true;
	return false;
}

bool name_suggests_secret(const char *name)
{
	AUTO_FREE char *stem = xstrndup(name, strcspn(name, "."));
	return text_matches_any(name, ARGV(".env*", "*.env", ".git", "*.pem", "*.key"), 0) ||
	       (text_is_one_of(name + strlen(stem), ARGV("", ".json", ".toml", ".txt", ".yaml", ".yml")) &&
		secret_rule_matches(stem, stem));
}
