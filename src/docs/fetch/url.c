#include "docs/fetch/url.h"

#include <ctype.h>
#include <curl/curl.h>
#include <fnmatch.h>
#include <strings.h>

#include "base/encoding.h"
#include "base/path.h"
#include "base/text.h"
#include "base/utf8.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

const char *url_path(const char *url)
{
	return strchrnul(strchrnul(url, ':') + strlen("://"), '/');
}

/* Adds one part of a parsed URL, and returns whether it has that part. */
static bool add_part(struct buf *out, CURLU *parsed, CURLUPart part)
{
	char *text;
	if (curl_url_get(parsed, part, &text, CURLU_NO_DEFAULT_PORT) != CURLUE_OK)
		return false;
	buf_puts(out, text);
	curl_free(text);
	return true;
}

static bool add_origin(struct buf *out, CURLU *parsed)
{
	if (!add_part(out, parsed, CURLUPART_SCHEME) || !text_is_one_of(out->data, ARGV("http", "https")) ||
	    add_part(out, parsed, CURLUPART_USER) || add_part(out, parsed, CURLUPART_PASSWORD))
		return false;
	buf_puts(out, "://");
	size_t host = out->len;
	if (!add_part(out, parsed, CURLUPART_HOST) ||
	    out->data[host + strspn(out->data + host, ALPHANUMERIC "-._:[]")])
		return false;
	for (char *at = out->data + host; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	buf_puts(out, ":");
	if (!add_part(out, parsed, CURLUPART_PORT))
		buf_truncate(out, out->len - 1);
	return true;
}

/* libcurl leaves a path's escapes as they were written, so two spellings of one path would compare as unequal. */
static bool normalize_escapes(const char *path, struct buf *out)
{
	for (; *path; path++) {
		int escaped = percent_decode(path);
		int byte = escaped < 0 ? (unsigned char)*path : escaped;
		if (escaped == '/' || byte == '\\' || byte < ' ' || byte == 0x7f)
			return false;
		if (strchr(ALPHANUMERIC "-._~/!$&'()*+,=:@", byte))
			buf_add(out, &(char){ (char)byte }, 1);
		else
			buf_printf(out, "%%%02X", byte);
		path += escaped < 0 ? 0 : 2;
	}
	return true;
}

char *url_resolve(const char *base, const char *link)
{
	enum { FLAGS = CURLU_ALLOW_SPACE | CURLU_PATH_AS_IS };
	AUTO_FREE char *without_query = xstrndup(link, strcspn(link, "?#"));
	const char *target = text_trim(without_query);
	AUTO(buf) url = { 0 };
	AUTO(buf) written = { 0 };
	AUTO(buf) path = { 0 };
	CURLU *parsed = curl_url();
	bool valid = parsed && (!base || curl_url_set(parsed, CURLUPART_URL, base, FLAGS) == CURLUE_OK) &&
		     (!*target || curl_url_set(parsed, CURLUPART_URL, target, FLAGS) == CURLUE_OK) &&
		     add_origin(&url, parsed) && add_part(&written, parsed, CURLUPART_PATH);
	curl_url_cleanup(parsed);
	if (!valid || !normalize_escapes(buf_text(&written), &path))
		return NULL;
	/* Dots are resolved only now, since they may have been escaped. */
	AUTO_FREE char *plain = path_absolute("/", buf_text(&path));
	buf_puts(&url, plain);
	if (plain[1] && text_index(ARGV("", ".", ".."), path_name(buf_text(&path))) >= 0)
		buf_puts(&url, "/");
	return buf_take(&url);
}

char *url_scope(const char *url)
{
	const char *name = path_name(url);
	const char *dot = strrchr(name, '.');
	if (!*name || (dot && text_index(ARGV("html", "htm", "xhtml", "php", "md", "rst", "txt"), dot + 1) >= 0))
		return xstrndup(url, (size_t)(name - url));
	return xasprintf("%s/", url);
}

char *url_decode(const char *text)
{
	char *decoded = curl_easy_unescape(NULL, text, 0, NULL);
	char *copy = xstrdup(decoded ? decoded : text);
	curl_free(decoded);
	return copy;
}

static void add_rule(struct strv *rules, bool allows, const char *path)
{
	enum { RULE_LIMIT = 1000, LENGTH_LIMIT = 256 };
	/* It is normalized as URLs are. A path that cannot be is never requested, nor is a query. */
	AUTO(buf) pattern = { 0 };
	if (!*path || strchr(path, '?') || rules->len == RULE_LIMIT || strlen(path) > LENGTH_LIMIT ||
	    !normalize_escapes(path, &pattern))
		return;
	bool whole = text_ends_with(path, "$");
	strv_take(rules, xasprintf("%c%.*s%s", allows ? '+' : '-', (int)pattern.len - whole, pattern.data,
				   whole ? "" : "*"));
}

/* Adds the rules of each group that names the agent, and returns whether there is one. */
static bool read_groups(const char *text, const char *agent, struct strv *rules)
{
	AUTO_FREE char *copy = xstrdup(text + utf8_mark_length(text));
	bool found = false;
	bool ours = false;
	bool in_agents = false;
	for (char *rest = copy, *line; (line = strsep(&rest, "\r\n"));) {
		*strchrnul(line, '#') = '\0';
		const char *key = text_trim(strsep(&line, ":"));
		if (!line)
			continue;
		const char *value = text_trim(line);
		bool is_agent = strcasecmp(key, "user-agent") == 0;
		int verdict = text_index(ARGV("disallow", "allow"), key);
		if (is_agent)
			ours = (ours && in_agents) || strcasecmp(value, agent) == 0;
		else if (ours && verdict >= 0)
			add_rule(rules, verdict, value);
		in_agents = is_agent;
		found |= ours;
	}
	return found;
}

void robots_read(const char *text, struct strv *rules)
{
	/* Sites state their rules for programs that mirror them under the name of wget. */
	if (!read_groups(text, "agentwrap", rules) && !read_groups(text, "wget", rules))
		read_groups(text, "*", rules);
}

bool robots_allow(const struct strv *rules, const char *path)
{
	const char *longest = "+";
	vec_each(rule, rules)
		if (strlen(*rule) + (**rule == '+') > strlen(longest) &&
		    fnmatch(*rule + 1, path, FNM_NOESCAPE) == 0)
			longest = *rule;
	return *longest == '+';
}
