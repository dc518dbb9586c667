#include "sync/files/rename_detect.h"

#include "base/path.h"
#include "base/sys/tree.h"
#include "base/text.h"

/* How many deletions of the same size are tried for one addition, the likeliest first. */
enum { CANDIDATE_LIMIT = 8 };

NAMED_VEC(deletions, struct change *);

static int64_t size_of(const struct change *change)
{
	return change->ours.mode ? change->ours.size : change->host.size;
}

/* Paths are compared from their ends, so that neighbours share a name and as many directories as possible. */
static int compare_size_and_suffix(const struct change *a, const struct change *b)
{
	if (size_of(a) != size_of(b))
		return size_of(a) < size_of(b) ? -1 : 1;
	size_t i = strlen(a->path);
	size_t j = strlen(b->path);
	for (; i && j; i--, j--)
		if (a->path[i - 1] != b->path[j - 1])
			return a->path[i - 1] - b->path[j - 1];
	return (i > 0) - (j > 0);
}

static int by_size_and_suffix(const void *a, const void *b)
{
	return compare_size_and_suffix(*(struct change *const *)a, *(struct change *const *)b);
}

static size_t common_suffix_length(const char *a, const char *b)
{
	size_t len = 0;
	for (size_t i = strlen(a), j = strlen(b); i && j && a[i - 1] == b[j - 1]; i--, j--)
		len++;
	return len;
}

static bool is_source(struct cursor cursors[2], const struct change *added, const struct change *deleted)
{
	if (deleted->moved_away || size_of(added) != size_of(deleted) ||
	    !same_type(added->ours.mode, deleted->host.mode))
		return false;
	if (!size_of(added) && !streq(path_name(added->path), path_name(deleted->path)))
		return false;
	struct dir_entry ours = content_entry(&cursors[0], added->path, added->ours.mode);
	struct dir_entry host = content_entry(&cursors[1], deleted->path, ours.mode);
	return content_same(ours, host) == 1;
}

static void find_source(struct cursor cursors[2], const struct deletions *deletions, struct change *added)
{
	size_t up = 0;
	for (size_t high = deletions->len; up < high;) {
		size_t middle = up + (high - up) / 2;
		if (compare_size_and_suffix(deletions->items[middle], added) < 0)
			up = middle + 1;
		else
			high = middle;
	}

	size_t down = up;
	for (int tried = 0; tried < CANDIDATE_LIMIT && (down || up < deletions->len); tried++) {
		bool go_down =
			up == deletions->len ||
			(down && common_suffix_length(deletions->items[down - 1]->path, added->path) + tried % 2 >
					 common_suffix_length(deletions->items[up]->path, added->path));
		struct change *deleted = deletions->items[go_down ? --down : up++];
		if (is_source(cursors, added, deleted)) {
			added->moved_from = deleted->path;
			deleted->moved_away = true;
			return;
		}
	}
}

/* A new directory is a move if a deleted one held the same tree, file for file. */
static void find_source_directory(const struct changes *changes, struct change *added)
{
	const struct change *end = changes_skip_below(changes, added);
	const struct change *file = added + 1;
	while (file < end && S_ISDIR(file->ours.mode))
		file++;
	const char *rest = file < end && file->moved_from ? file->path + strlen(added->path) : NULL;
	if (!rest || !text_ends_with(file->moved_from, rest))
		return;

	AUTO_FREE char *source = xstrndup(file->moved_from, strlen(file->moved_from) - strlen(rest));
	struct change *deleted = changes_find(changes, source);
	if (!deleted || deleted->ours.mode || changes_skip_below(changes, deleted) - deleted != end - added)
		return;
	for (ptrdiff_t i = 1; i < end - added; i++)
		if (!streq(added[i].path + strlen(added->path), deleted[i].path + strlen(source)) ||
		    (!S_ISDIR(added[i].ours.mode) && !added[i].moved_from))
			return;
	added->moved_from = deleted->path;
	deleted->moved_away = true;
}

void rename_detect(const struct workspace *workspace, struct changes *changes)
{
	struct deletions deletions = { 0 };
	vec_each(change, changes)
		if (!change->ours.mode && change_is_shown(change) && !change->host_in_other &&
		    (S_ISREG(change->host.mode) || S_ISLNK(change->host.mode)))
			vec_push(&deletions, change);
	if (!deletions.len)
		return;
	vec_sort(&deletions, by_size_and_suffix);

	struct cursor cursors[] = { CURSOR(workspace->upper), CURSOR(workspace->project) };
	vec_each(change, changes)
		if (!change->host.mode && change_is_shown(change) && !change->ours_on_host &&
		    !S_ISDIR(change->ours.mode))
			find_source(cursors, &deletions, change);
	vec_each(change, changes)
		if (!change->host.mode && S_ISDIR(change->ours.mode))
			find_source_directory(changes, change);
	cursor_free(&cursors[0]);
	cursor_free(&cursors[1]);
	free(deletions.items);
}
