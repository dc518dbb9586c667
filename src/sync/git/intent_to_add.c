#include "sync/git/intent_to_add.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/sys/tree.h"

static bool is_plain_path(const char *path)
{
	AUTO_FREE char *padded = xasprintf("/%s/", path);
	return !strstr(padded, "//") && !strstr(padded, "/./") && !strstr(padded, "/../") &&
	       !strcasestr(padded, "/.git/");
}

void intent_to_add_parse(const struct strv *fields, struct index_diff *intended)
{
	for (size_t i = 0; i + 1 < fields->len; i += 2) {
		AUTO(strv) words = { 0 };
		if (!index_diff_split_line(fields->items[i], &words) || !streq(words.items[4], "A") ||
		    !git_is_id(words.items[3]) || !is_plain_path(fields->items[i + 1]))
			continue;
		AUTO_FREE char *side = xasprintf(
			"%s %s" INTENT_MARK, streq(words.items[1], "100755") ? "100755" : "100644", words.items[3]);
		index_diff_add(intended, fields->items[i + 1], "", side);
	}
}

static int make_empty_files(const char *top, const struct index_diff *differences, struct buf *paths)
{
	AUTO_FD int root = dir_open(AT_FDCWD, top);
	AUTO(cursor) cursor = CURSOR(root);
	vec_each(entry, differences) {
		if (!intent_to_add_is_marked(entry->new))
			continue;
		mode_t mode = (mode_t)strtoul(entry->new, NULL, 8);
		if (cursor_parent(&cursor, entry->path, true) < 0 ||
		    mknodat(cursor.dir, path_name(entry->path), mode, 0) < 0)
			return -1;
		buf_add(paths, entry->path, strlen(entry->path) + 1);
	}
	return 0;
}

/* Only git add makes such an entry, and only for a file that exists, so it is run in a work tree of empty files. */
int intent_to_add_apply(const struct git *git, const struct index_diff *differences, struct error *err)
{
	bool any = false;
	vec_each(entry, differences)
		any |= intent_to_add_is_marked(entry->new);
	if (!any)
		return 0;
	AUTO_FREE char *top = xstrdup("/tmp/agentwrap-XXXXXX");
	if (!mkdtemp(top))
		return fail_errno(err, "cannot make a directory in /tmp");

	AUTO(buf) paths = { 0 };
	AUTO(git)
	adding = git_with(git, "GIT_CONFIG_PARAMETERS", "'core.sparsecheckout'='false' 'core.splitindex'='false'");
	replace_text(&adding.top, xstrdup(top));
	int result = make_empty_files(top, differences, &paths) < 0
			     ? fail_errno(err, "cannot write in %s", top)
			     : git_run(&adding,
				       ARGV("add", "--intent-to-add", "--force", "--pathspec-from-file=-",
					    "--pathspec-file-nul"),
				       &paths, NULL, err);
	tree_remove(AT_FDCWD, top);
	return result;
}
