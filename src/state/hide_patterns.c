#include "state/hide_patterns.h"

#include <errno.h>
#include <string.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/sys/fd.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/vec.h"

bool hidden_covers(const struct strv *patterns, const char *path, bool is_dir)
{
	if (!patterns->len)
		return false;
	const char *git = strstr(path, ".git/");
	while (git && git != path && git[-1] != '/')
		git = strstr(git + 1, ".git/");
	AUTO_FREE char *top = git ? xstrndup(path, (size_t)(git - path) + strlen(".git")) : NULL;
	return patterns_cover(patterns, top ? top : path, top || is_dir);
}

static size_t count_slashes(const char *text)
{
	size_t count = 0;
	for (; *text; text++)
		count += *text == '/';
	return count;
}

/* Patterns that are anchored spare a large project most of the walk. */
static bool may_match_below(const struct strv *patterns, const char *path)
{
	vec_each(pattern, patterns)
		if (**pattern != '/' || strstr(*pattern, "**") || count_slashes(*pattern) > count_slashes(path) + 1)
			return !streq(path_name(path), ".git");
	return false;
}

static int search(const struct strv *patterns, int parent, const char *path, struct strv *found)
{
	const char *name = path_name(path);
	AUTO_FD int dir = dir_open(parent, name);
	if (dir >= 0 && count_slashes(path) < TREE_DEPTH_LIMIT)
		return hidden_find(patterns, dir, path, found);
	/* In a directory that can be entered and not listed, a hidden name could be guessed. */
	int failure = dir >= 0 ? ENAMETOOLONG : errno;
	if (failure == ENOENT || failure == ENOTDIR || failure == ELOOP ||
	    (failure == EACCES && faccessat(parent, name, X_OK, AT_EACCESS) < 0))
		return 0;
	strv_add(found, path);
	errno = failure;
	return -1;
}

int hidden_find(const struct strv *patterns, int dir, const char *path, struct strv *found)
{
	AUTO(strv) others = { 0 };
	AUTO(strv) dirs = { 0 };
	if (dir_list_apart(dir, &dirs, &others) < 0) {
		strv_add(found, path);
		return -1;
	}
	vec_each(name, &others) {
		AUTO_FREE char *below = path_join(path, *name);
		if (hidden_covers(patterns, below, false))
			strv_add(found, below);
	}
	vec_each(name, &dirs) {
		AUTO_FREE char *below = path_join(path, *name);
		if (hidden_covers(patterns, below, true))
			strv_add(found, below);
		else if (may_match_below(patterns, below) && search(patterns, dir, below, found) < 0)
			return -1;
	}
	return 0;
}
