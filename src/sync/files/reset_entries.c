#include "sync/files/reset_entries.h"

#include <errno.h>
#include <stdio.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/checksummed.h"

#define LIST "reset"
#define ENTRIES "reset.d"

static int open_parent(const struct sandbox *sandbox, const char *path, bool create)
{
	const char *in_state = text_after(path, "../");
	AUTO_FD int root = dir_open(sandbox->dir, in_state ? ".." : ".");
	AUTO_FREE char *parent = path_parent(in_state ? in_state : path);
	return root < 0 ? -1 : dir_walk(root, parent, create);
}

int reset_entries_prepare(const struct journal *journal, const struct strv *paths)
{
	if (!paths || !paths->len)
		return 0;
	if (file_replace_list(journal->dir, LIST, paths, true) < 0)
		return -1;
	checksummed_add_sum(journal->dir, LIST);
	return mkdirat(journal->dir, ENTRIES, 0700);
}

/* Returns 1 if there are any, and *entries is then open. */
static int load(const struct journal *journal, struct strv *paths, int *entries)
{
	if ((*entries = dir_open(journal->dir, ENTRIES)) < 0)
		return errno == ENOENT ? 0 : -1;
	return file_read_list(journal->dir, LIST, paths) < 0 ? -1 : 1;
}

int reset_entries_check(const struct journal *journal)
{
	AUTO(strv) paths = { 0 };
	AUTO(strv) numbers = { 0 };
	AUTO_FD int entries = -1;
	if (checksummed_check(journal->dir, LIST) < 0)
		return -1;
	if (load(journal, &paths, &entries) < 0 && errno != ENOENT)
		return -1;
	if (entries >= 0 && dir_list(entries, &numbers) < 0)
		return -1;
	errno = EBADMSG;
	return numbers.len > paths.len ? -1 : 0;
}

bool reset_entries_exist(const struct journal *journal)
{
	return file_exists(journal->dir, ENTRIES);
}

int reset_entries_save(const struct journal *journal)
{
	AUTO(strv) paths = { 0 };
	AUTO_FD int entries = -1;
	int found = load(journal, &paths, &entries);
	for (size_t i = 0; found > 0 && i < paths.len; i++) {
		AUTO_FREE char *number = xasprintf("%zu", i);
		AUTO_FD int parent = open_parent(journal->workspace->sandbox, paths.items[i], false);
		if ((parent < 0 || rename_to_vacant(parent, path_name(paths.items[i]), entries, number) < 0) &&
		    errno != ENOENT && errno != EEXIST)
			return -1;
	}
	return found > 0 ? dir_flush(entries) : found;
}

static int merge(int from, const char *old_name, int to, const char *name, int depth, size_t *left)
{
	struct stat old;
	struct stat new;
	if (file_status(from, old_name, &old) < 0 || file_status(to, name, &new) < 0)
		return -1;
	if (!old.st_mode)
		return 0;
	/* A rename replaces an empty directory. An empty file is replaced too, since it is only a mount point. */
	bool is_vacant = !new.st_mode || (S_ISREG(old.st_mode) && S_ISREG(new.st_mode) && !new.st_size);
	bool are_directories = S_ISDIR(old.st_mode) && S_ISDIR(new.st_mode);
	if ((is_vacant || are_directories) && renameat(from, old_name, to, name) == 0)
		return 0;
	if (is_vacant)
		return -1;
	if (!are_directories || depth == TREE_DEPTH_LIMIT) {
		++*left;
		return 0;
	}

	AUTO_FD int source = dir_open(from, old_name);
	AUTO_FD int target = source < 0 ? -1 : dir_open(to, name);
	AUTO(strv) names = { 0 };
	if (target < 0 || dir_list(source, &names) < 0)
		return -1;
	vec_each(child, &names)
		if (merge(source, *child, target, *child, depth + 1, left) < 0)
			return -1;
	return 0;
}

int reset_entries_restore(const struct journal *journal, size_t *left)
{
	AUTO(strv) paths = { 0 };
	AUTO(strv) numbers = { 0 };
	AUTO_FD int entries = -1;
	int found = load(journal, &paths, &entries);
	if (found <= 0 || dir_list(entries, &numbers) < 0)
		return found ? -1 : 0;
	vec_each(number, &numbers) {
		size_t index = strtoul(*number, NULL, 10);
		errno = EBADMSG;
		AUTO_FD int parent =
			index < paths.len ? open_parent(journal->workspace->sandbox, paths.items[index], true) : -1;
		if (parent < 0 && (errno == ENOTDIR || errno == ELOOP))
			++*left;
		else if (parent < 0 || merge(entries, *number, parent, path_name(paths.items[index]), 0, left) < 0)
			return -1;
	}
	return 0;
}

int reset_entries_erase(const struct sandbox *sandbox, const struct strv *paths)
{
	for (size_t i = 0; paths && i < paths->len; i++) {
		AUTO_FD int parent = open_parent(sandbox, paths->items[i], false);
		if (parent < 0 ? errno != ENOENT : tree_remove(parent, path_name(paths->items[i])) < 0)
			return -1;
	}
	return 0;
}
