#include "docs/url.h"

#include <ctype.h>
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

static bool add_origin(struct buf *out, const char *url)
{
	bool secure = strncasecmp(url, "https://", strlen("https://")) == 0;
	if (!secure && strncasecmp(url, "http://", strlen("http://")) != 0)
		return false;
	const char *host = url + strlen(secure ? "https://" : "http://");
	size_t len = strspn(host, ALPHANUMERIC "-._:[]");
	if (!len || (host[len] && host[len] != '/'))
		return false;
	for (; url < host + len; url++)
		buf_add(out, &(char){ (char)tolower((unsigned char)*url) }, 1);
	const char *usual_port = secure ? ":443" : ":80";
	if (len > strlen(usual_port) && text_ends_with(out->data, usual_port))
		buf_truncate(out, out->len - strlen(usual_port));
	return true;
}

static bool respell(const char *path, struct buf *out)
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

static char *join(const char *base, const char *link)
{
	if (!base || link[strcspn(link, ":/")] == ':')
		return xstrdup(link);
	if (!*link)
		return xstrdup(base);
	const char *cut = text_after(link, "//") ? strchrnul(base, '/')
			  : *link == '/'         ? url_path(base)
						 : path_name(base);
	return xasprintf("%.*s%s", (int)(cut - base), base, link);
}

char *url_resolve(const char *base, const char *link)
{
	AUTO_FREE char *bare = xstrndup(link, strcspn(link, "?#"));
	AUTO_FREE char *whole = join(base, text_trim(bare));
	AUTO(buf) url = { 0 };
	AUTO(buf) path = { 0 };
	if (!add_origin(&url, whole) || !respell(url_path(whole), &path))
		return NULL;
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
	struct buf out = { 0 };
	for (; *text; text++) {
		int escaped = percent_decode(text);
		buf_add(&out, escaped > 0 ? &(char){ (char)escaped } : text, 1);
		text += escaped > 0 ? 2 : 0;
	}
	return buf_take(&out);
}

static void add_rule(struct strv *rules, bool allows, const char *path)
{
	enum { RULE_LIMIT = 1000, LENGTH_LIMIT = 256 };
	/* It is spelled as URLs are. What has no such spelling is never asked for, nor is a query. */
	AUTO(buf) pattern = { 0 };
	if (!*path || strchr(path, '?') || rules->len == RULE_LIMIT || strlen(path) > LENGTH_LIMIT ||
	    !respell(path, &pattern))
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
	if (!read_groups(text, "wget", rules))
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
