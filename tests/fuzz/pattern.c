/*
 * A path on the first line, and then a pattern, which is held to a matcher that simply tries every way. The same
 * text is read as a Containerfile, which yields patterns.
 */
#include "base/pattern.h"

#include <ctype.h>

#include "base/path.h"
#include "fuzz.h"
#include "run/image/containerfile.h"

enum { SHORT = 20 };

static unsigned char take_member(const char **at)
{
	*at += **at == '\\' && (*at)[1];
	return (unsigned char)*(*at)++;
}

/* Returns what follows the set that starts after a "[", or NULL if it is left open. */
static const char *read_set(const char *at, unsigned char byte, bool *holds)
{
	bool negated = *at == '!' || *at == '^';
	bool found = false;
	at += negated;
	for (const char *first = at; *at && (*at != ']' || at == first);) {
		if (text_after(at, "[:digit:]")) {
			found |= isdigit(byte) != 0;
			at += strlen("[:digit:]");
			continue;
		}
		unsigned char low = take_member(&at);
		unsigned char high = low;
		if (*at == '-' && at[1] && at[1] != ']') {
			at++;
			high = take_member(&at);
		}
		found |= low <= byte && byte <= high;
	}
	*holds = found != negated && byte != '/';
	return *at ? at + 1 : NULL;
}

static bool matches(const char *start, const char *at, const char *path);

static bool matches_at_any_depth(const char *start, const char *at, const char *path)
{
	const char *slash = strchr(path, '/');
	return matches(start, at, path) || (slash && matches_at_any_depth(start, at, slash + 1));
}

static bool matches(const char *start, const char *at, const char *path)
{
	size_t stars = strspn(at, "*");
	if (stars > 1 && at[stars] == '/' && (at == start || at[-1] == '/'))
		return matches_at_any_depth(start, at + stars + 1, path);
	if (stars)
		return matches(start, at + stars, path) ||
		       (*path && (stars > 1 || *path != '/') && matches(start, at, path + 1));
	if (!*at || !*path)
		return !*at && !*path;

	bool holds;
	const char *next = *at == '[' ? read_set(at + 1, (unsigned char)*path, &holds) : NULL;
	if (!next) {
		next = at;
		unsigned char wanted = take_member(&next);
		holds = *at == '?' ? *path != '/' : wanted == (unsigned char)*path;
	}
	return holds && matches(start, next, path + 1);
}

static bool covers(const char *pattern, const char *path, bool is_dir)
{
	pattern += text_after(pattern, "./") != NULL;
	bool anchored = *pattern == '/';
	pattern += anchored;
	size_t ending = text_ends_with(pattern, "/***") ? 4 : text_ends_with(pattern, "/");
	AUTO_FREE char *body = xstrndup(pattern, strlen(pattern) - ending);
	for (size_t len = 0; len <= strlen(path); len++) {
		AUTO_FREE char *head = xstrndup(path, len);
		bool counts = path[len] == '/' || (!path[len] && (is_dir || !ending));
		if (counts && (anchored ? matches : matches_at_any_depth)(body, body, head))
			return true;
	}
	return false;
}

/* One class stands for all. Collating symbols, and a range that ends in a class, are left to the C library. */
static bool is_comparable(const char *pattern)
{
	for (const char *at = pattern; (at = strstr(at, "[:")); at++)
		if (text_after(at + 2 + strspn(at + 2, LOWER_CASE), ":]") && !text_after(at, "[:digit:]"))
			return false;
	return strlen(pattern) <= SHORT && !strstr(pattern, "[.") && !strstr(pattern, "[=") &&
	       !strstr(pattern, "-[:");
}

static void try_pattern(const char *pattern, const char *path)
{
	bool as_file = pattern_covers(pattern, path, false);
	bool as_dir = pattern_covers(pattern, path, true);
	AUTO_FREE char *child = path_join(path, "x");
	assert(!as_file || as_dir);
	assert(!as_dir || pattern_covers(pattern, child, false));
	if (strlen(path) <= SHORT && is_comparable(pattern))
		assert(as_file == covers(pattern, path, false) && as_dir == covers(pattern, path, true));
}

/* The walk of a build's context gets to a file only by way of its directory. To a builder, two stars are one. */
static void try_recipe(const char *text, const char *path)
{
	AUTO(containerfile) file = { 0 };
	AUTO(strv) ignored = { 0 };
	AUTO_FREE char *parent = path_parent(path);
	containerfile_read(&file, text);
	containerfile_read_ignored(text, &ignored);
	vec_each(base, &file.bases)
		assert(**base && strstr(text, *base));
	vec_each(input, &file.inputs)
		assert(is_plain_path(*input));
	vec_each(pattern, &ignored)
		assert(is_plain_path(*pattern));
	if (*parent && !strstr(text, "**") && containerfile_reads(&file, path, false))
		assert(containerfile_reads(&file, parent, true));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	enum { LIMIT = 400 };
	AUTO_FREE char *text = input_text(data, len);
	char *rest = text;
	AUTO_FREE char *path = path_absolute("/", strsep(&rest, "\n"));
	if (!rest || !path[1] || len > LIMIT)
		return 0;
	try_recipe(rest, path + 1);
	try_pattern(strsep(&rest, "\n"), path + 1);
	return 0;
}
