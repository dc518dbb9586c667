#include "sync/ignored/gitignore.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/text.h"

/* Spaces at the end do not count, unless a backslash comes before them. */
static void trim_spaces(char *line)
{
	char *end = line;
	for (char *at = line; *at; at++) {
		bool is_escaped = *at == '\\' && at[1];
		at += is_escaped;
		if (is_escaped || *at != ' ')
			end = at + 1;
	}
	*end = '\0';
}

static void add_pattern(struct gitignore *patterns, const char *line)
{
	struct gitignore_pattern pattern = { .negated = *line == '!', .dirs_only = text_ends_with(line, "/") };
	const char *body = line + pattern.negated;
	size_t len = strlen(body) - pattern.dirs_only;
	pattern.anchored = memchr(body, '/', len) != NULL;
	size_t start = *body == '/';
	if (len <= start || body[len - 1] == '/')
		return;
	strv_split(&pattern.parts, body + start, len - start, '/');
	pattern.line = xstrdup(line);
	pattern.last = (char)(strchr("*?]", body[len - 1]) ? 0 : tolower((unsigned char)body[len - 1]));
	vec_push(patterns, pattern);
}

void gitignore_parse(struct gitignore *patterns, const struct buf *text)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	size_t start = text_after(buf_text(text), byte_order_mark) ? strlen(byte_order_mark) : 0;
	AUTO(strv) lines = { 0 };
	strv_split(&lines, buf_text(text) + start, text->len - start, '\n');
	vec_each(line, &lines) {
		if (text_ends_with(*line, "\r"))
			(*line)[strlen(*line) - 1] = '\0';
		trim_spaces(*line);
		if (**line != '#')
			add_pattern(patterns, *line);
	}
}

static bool is_any_depth(const char *glob)
{
	size_t stars = strspn(glob, "*");
	return stars > 1 && !glob[stars];
}

/* "**" stands for any number of components, and at the end for one at least. Only the latest one is ever widened.
 */
static bool matches_path(const struct strv *globs, const char *const *parts, size_t count, int flags)
{
	size_t glob = 0;
	size_t retry_glob = 0;
	size_t retry_part = 0;
	for (size_t part = 0; part < count;) {
		if (glob < globs->len && is_any_depth(globs->items[glob])) {
			retry_glob = ++glob;
			retry_part = part;
		} else if (glob < globs->len && fnmatch(globs->items[glob], parts[part], flags) == 0) {
			glob++;
			part++;
		} else if (retry_glob) {
			glob = retry_glob;
			part = ++retry_part;
		} else {
			return false;
		}
	}
	return glob == globs->len;
}

const struct gitignore_pattern *gitignore_match(const struct gitignore *patterns, const char *const *parts,
						size_t count, bool is_dir, int flags)
{
	const char *name = parts[count - 1];
	char last = (char)tolower((unsigned char)name[strlen(name) - 1]);
	vec_each_reverse(pattern, patterns) {
		if ((pattern->last && pattern->last != last) || (pattern->dirs_only && !is_dir))
			continue;
		if (pattern->anchored ? matches_path(&pattern->parts, parts, count, flags)
				      : fnmatch(pattern->parts.items[0], name, flags) == 0)
			return pattern;
	}
	return NULL;
}

void gitignore_free(struct gitignore *patterns)
{
	vec_each(pattern, patterns) {
		free(pattern->line);
		strv_free(&pattern->parts);
	}
	free(patterns->items);
	*patterns = (struct gitignore){ 0 };
}
