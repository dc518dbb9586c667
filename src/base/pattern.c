#include "base/pattern.h"

#include <fnmatch.h>

#include "base/text.h"

/* The length of what a set has at member: a class such as [:digit:], or a character, escaped or not. */
static size_t member_length(const char *member)
{
	const char *name = text_after(member, "[:");
	const char *end = name ? text_after(name + strspn(name, "abcdefghijklmnopqrstuvwxyz"), ":]") : NULL;
	return end ? (size_t)(end - member) : member[0] == '\\' && member[1] ? 2 : 1;
}

/* The length of the element at pattern that stands for one character. */
static size_t element_length(const char *pattern)
{
	if (pattern[0] == '\\' && pattern[1])
		return 2;
	if (pattern[0] != '[')
		return 1;

	size_t at = pattern[1] == '!' || pattern[1] == '^' ? 2 : 1;
	for (size_t first = at; pattern[at]; at += member_length(pattern + at))
		if (pattern[at] == ']' && at > first)
			return at + 1;
	return 1;
}

/* reached[i] says that the pattern so far can end just before path[i]; each function below moves it on. */
static void pass_character(const char *element, size_t size, const char *path, size_t len, bool *reached)
{
	AUTO_FREE char *class = *element == '?' || (*element == '[' && size > 1) ? xstrndup(element, size) : NULL;
	for (size_t i = len; i > 0; i--) {
		const char one[] = { path[i - 1], '\0' };
		reached[i] = reached[i - 1] &&
			     (class ? fnmatch(class, one, FNM_PATHNAME) == 0 : one[0] == element[size - 1]);
	}
	reached[0] = false;
}

static void pass_stars(bool cross_slashes, const char *path, size_t len, bool *reached)
{
	for (size_t i = 1; i <= len; i++)
		reached[i] |= reached[i - 1] && (cross_slashes || path[i - 1] != '/');
}

/* Two stars between slashes stand for any number of directories, none included. */
static void pass_directories(const char *path, size_t len, bool *reached)
{
	bool started = false;
	for (size_t i = 0; i <= len; i++) {
		reached[i] |= started && path[i - 1] == '/';
		started |= reached[i];
	}
}

bool pattern_covers(const char *pattern, const char *path, bool is_dir)
{
	if (text_after(pattern, "./"))
		pattern++;
	bool anchored = pattern[0] == '/';
	AUTO_FREE char *body = xstrdup(pattern + anchored);
	if (text_ends_with(body, "/***"))
		body[strlen(body) - 3] = '\0';
	bool dirs_only = text_ends_with(body, "/");
	if (dirs_only)
		body[strlen(body) - 1] = '\0';

	size_t len = strlen(path);
	AUTO_FREE bool *reached = xcalloc(len + 1, sizeof(*reached));
	reached[0] = true;
	if (!anchored)
		pass_directories(path, len, reached);

	for (const char *at = body; *at;) {
		size_t stars = strspn(at, "*");
		size_t size = stars ? stars : element_length(at);
		if (stars > 1 && at[stars] == '/' && (at == body || at[-1] == '/')) {
			pass_directories(path, len, reached);
			size++;
		} else if (stars) {
			pass_stars(stars > 1, path, len, reached);
		} else {
			pass_character(at, size, path, len, reached);
		}
		at += size;
	}

	for (size_t i = 0; i < len; i++)
		if (reached[i] && path[i] == '/')
			return true;
	return reached[len] && (is_dir || !dirs_only);
}

const char *patterns_cover(const struct strv *patterns, const char *path, bool is_dir)
{
	vec_each(pattern, patterns)
		if (pattern_covers(*pattern, path, is_dir))
			return *pattern;
	return NULL;
}

char *pattern_escape(const char *text)
{
	struct buf pattern = { 0 };
	for (; *text; text++)
		buf_printf(&pattern, "%s%c", strchr("*?[\\", *text) ? "\\" : "", *text);
	return buf_take(&pattern);
}

bool text_matches_any(const char *text, const char *const *globs, int flags)
{
	while (*globs && fnmatch(*globs, text, flags) != 0)
		globs++;
	return *globs != NULL;
}
