#include "sync/git/refs.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/git/command.h"

enum { LOOSE_LIMIT = 8192, LIST_LIMIT = 256 << 20 };

bool refs_is_valid_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if ((unsigned char)*at <= ' ' || strchr("~^:?*[\\\177", *at))
			return false;
	return text_after(name, "refs/") && !strstr(name, "..") && !strstr(name, "@{") && !strstr(name, "/.") &&
	       !strstr(name, "//") && !text_ends_with(name, "/") && !text_ends_with(name, ".lock");
}

bool refs_is_transient(const char *ref)
{
	static const char *const transient[] = { "refs/bisect", "refs/rewritten", "refs/worktree",
						 "refs/prefetch" };
	for (size_t i = 0; i < ARRAY_LEN(transient); i++)
		if (path_within(ref, transient[i]))
			return true;
	return false;
}

const char *refs_short_name(const char *ref)
{
	static const char *const prefixes[] = { "refs/heads/", "refs/tags/", "refs/remotes/", "refs/" };
	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
		if (text_after(ref, prefixes[i]))
			return text_after(ref, prefixes[i]);
	return ref;
}

char *refs_name_of(const char *item)
{
	return xstrndup(item, strcspn(item, " "));
}

const char *refs_value_of(const char *item)
{
	return strchrnul(item, ' ') + (strchr(item, ' ') != NULL);
}

char *const *refs_find(const struct strv *refs, const char *name)
{
	AUTO_FREE char *start = xasprintf("%s ", name);
	size_t rank = strv_rank(refs, start);
	return rank < refs->len && text_after(refs->items[rank], start) ? &refs->items[rank] : NULL;
}

const char *refs_lookup(const struct strv *refs, const char *name)
{
	char *const *item = refs_find(refs, name);
	return item ? refs_value_of(*item) : NULL;
}

bool refs_use_reftable(int gitdir)
{
	return gitdir >= 0 && file_exists(gitdir, "reftable");
}

/* A missing or special file reads as empty: git may be at work on either side, and the sandbox's is hostile. */
static int read_plain(int gitdir, const char *path, size_t limit, struct buf *text)
{
	AUTO(cursor) cursor = CURSOR(gitdir);
	int dir = gitdir < 0 ? -1 : cursor_parent(&cursor, path, false);
	AUTO_FD int file = dir < 0 ? -1 : file_open_regular(dir, path_name(path));
	if (file >= 0)
		return read_all(file, limit, text);
	return gitdir < 0 || errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == ESTALE ||
			       errno == ENXIO
		       ? 0
		       : -1;
}

static void add_loose(int dir, const char *name, struct strv *refs)
{
	AUTO(buf) text = { 0 };
	AUTO_FD int file = refs_is_valid_name(name) ? file_open_regular(dir, path_name(name)) : -1;
	if (file < 0 || read_all(file, LOOSE_LIMIT, &text) < 0 || !text.len)
		return;
	const char *value = text_trim(text.data);
	const char *target = text_after(value, "ref: ");
	if (target ? refs_is_valid_name(target) : git_is_id(value))
		strv_take(refs, xasprintf("%s %s%s", name, target ? "@" : "", target ? target : value));
}

static int add_all_loose(int parent, const char *path, int depth, struct strv *refs)
{
	AUTO(strv) dirs = { 0 };
	AUTO(strv) files = { 0 };
	AUTO_FD int dir = dir_open(parent, path_name(path));
	if (dir < 0 || dir_list_apart(dir, &dirs, &files) < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
	vec_each(file, &files) {
		AUTO_FREE char *name = path_join(path, *file);
		add_loose(dir, name, refs);
	}
	vec_each(name, &dirs) {
		AUTO_FREE char *below = path_join(path, *name);
		if (depth < TREE_DEPTH_LIMIT && add_all_loose(dir, below, depth + 1, refs) < 0)
			return -1;
	}
	return 0;
}

int refs_read_loose(int gitdir, struct strv *refs)
{
	int result = gitdir < 0 ? 0 : add_all_loose(gitdir, "refs", 0, refs);
	strv_sort(refs);
	return result;
}

int refs_read_packed(int gitdir, struct strv *refs)
{
	AUTO(buf) text = { 0 };
	if (read_plain(gitdir, "packed-refs", LIST_LIMIT, &text) < 0)
		return -1;
	char *rest = text.data;
	for (char *name; (name = strsep(&rest, "\n"));) {
		if (!*name || *name == '#' || *name == '^')
			continue;
		const char *id = strsep(&name, " ");
		errno = EBADMSG;
		if (!name || !git_is_id(id))
			return -1;
		if (refs_is_valid_name(name))
			strv_take(refs, xasprintf("%s %s", name, id));
	}
	strv_sort(refs);
	return 0;
}

void refs_format_packed(const struct strv *refs, struct buf *text)
{
	buf_puts(text, "# pack-refs with: sorted \n");
	vec_each(item, refs)
		if (git_is_id(refs_value_of(*item)))
			buf_printf(text, "%s %.*s\n", refs_value_of(*item), (int)strcspn(*item, " "), *item);
}

char *refs_format_loose(const char *value)
{
	return *value == '@' ? xasprintf("ref: %s\n", value + 1) : xasprintf("%s\n", value);
}

void refs_overlay(const struct strv *over, const struct strv *under, struct strv *refs)
{
	strv_extend(refs, over);
	vec_each(item, under) {
		AUTO_FREE char *name = refs_name_of(*item);
		if (!refs_find(over, name))
			strv_add(refs, *item);
	}
	strv_sort(refs);
}

int refs_read_log(int gitdir, const char *path, struct strv *entries)
{
	AUTO(buf) text = { 0 };
	if (read_plain(gitdir, path, LIST_LIMIT, &text) < 0)
		return -1;
	char *rest = text.data;
	for (const char *line; (line = strsep(&rest, "\n"));) {
		AUTO_FREE char *id = refs_name_of(refs_value_of(line));
		if (git_is_id(id))
			strv_add(entries, refs_value_of(line));
	}
	return 0;
}

char *refs_last_logged(int gitdir, const char *path)
{
	AUTO(strv) entries = { 0 };
	refs_read_log(gitdir, path, &entries);
	return entries.len ? refs_name_of(*vec_last(&entries)) : NULL;
}

/* Git finds NAME@{N} by the old id of the entry after it, so the entries have to join up. */
void refs_format_log(const struct strv *entries, const char *from, struct buf *text)
{
	vec_each(entry, entries) {
		int width = (int)strcspn(*entry, " ");
		if (from)
			buf_printf(text, "%.*s %s\n", width, from, *entry);
		else
			buf_printf(text, "%0*d %s\n", width, 0, *entry);
		from = *entry;
	}
}
