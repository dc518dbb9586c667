#include "store/kept.h"

#include <errno.h>

#include "base/path.h"
#include "base/text.h"
#include "store/mount_points.h"
#include "sys/file.h"
#include "sys/tree.h"

struct kept {
	int files;
	bool mends; /* the lock is held, so a mode that shuts the owner out may be mended */
	struct strv record;
	struct strv entries;   /* the topmost that agentwrap did not make */
	struct strv generated; /* files and links that it made for one run */
};

static void kept_free(struct kept *kept)
{
	close_fd(&kept->files);
	strv_free(&kept->record);
	strv_free(&kept->entries);
	strv_free(&kept->generated);
}

static int open_below(const struct kept *kept, int dir, const char *name, mode_t needed)
{
	struct stat status;
	if (kept->mends && file_status(dir, name, &status) == 0 && S_ISDIR(status.st_mode) &&
	    (~status.st_mode & needed) &&
	    fchmodat(dir, name, (status.st_mode & ALLPERMS) | needed, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	return dir_open(dir, name);
}

/* What cannot be read may be work, or hold some. */
static int collect(struct kept *kept, int dir, const char *path)
{
	AUTO(strv) dirs = { 0 };
	AUTO(strv) others = { 0 };
	if (dir < 0 || dir_list_apart(dir, &dirs, &others) < 0)
		return -1;
	vec_each(name, &dirs) {
		AUTO_FREE char *child = path_join(path, *name);
		bool is_made = mount_points_have(&kept->record, MADE_DIRECTORY, child);
		AUTO_FD int below = is_made ? open_below(kept, dir, *name, S_IRWXU) : -1;
		if (collect(kept, below, child) < 0)
			strv_add(&kept->entries, child);
	}
	vec_each(name, &others) {
		struct stat status;
		AUTO_FREE char *child = path_join(path, *name);
		if (file_status(dir, *name, &status) < 0 || !mount_points_match(&kept->record, child, &status))
			strv_add(&kept->entries, child);
		else if (S_ISLNK(status.st_mode) || mount_points_have(&kept->record, MADE_FILE, child))
			strv_add(&kept->generated, child);
	}
	return 0;
}

static int compare_paths(const void *a, const void *b)
{
	return path_compare(*(char *const *)a, *(char *const *)b);
}

static int load(struct kept *kept, int sandbox)
{
	AUTO_FD int dir = sandbox < 0 ? -1 : dir_open(sandbox, KEPT);
	if (dir < 0 || (kept->files = open_below(kept, dir, KEPT_FILES, S_IRWXU)) < 0)
		return sandbox < 0 || errno == ENOENT ? 0 : -1;
	if (mount_points_read(dir, &kept->record) < 0 || collect(kept, kept->files, "/") < 0)
		return -1;
	vec_sort(&kept->entries, compare_paths);
	return 0;
}

/* True too of what cannot be told. An empty .git is how some caches keep git out. */
static bool holds_work_tree(const struct kept *kept, int dir, const char *name, int depth)
{
	struct stat status;
	if (file_status(dir, name, &status) < 0)
		return true;
	if (!S_ISDIR(status.st_mode))
		return streq(name, ".git") && S_ISREG(status.st_mode) && status.st_size;

	AUTO_FD int below = open_below(kept, dir, name, S_IRUSR | S_IXUSR);
	AUTO(strv) dirs = { 0 };
	AUTO(strv) others = { 0 };
	if (below < 0 || depth == TREE_DEPTH_LIMIT || dir_list_apart(below, &dirs, &others) < 0)
		return errno != ENOENT || below >= 0;
	if (streq(name, ".git") && strv_has(&others, "HEAD"))
		return true;
	if (strv_has(&others, ".git"))
		strv_add(&dirs, ".git");
	vec_each(child, &dirs)
		if (holds_work_tree(kept, below, *child, depth + 1))
			return true;
	return false;
}

/* What lies beside a project is kept wherever that is. */
static bool holds_project(const struct kept *kept, const char *path)
{
	vec_each(item, &kept->record)
		if (**item == MADE_PROJECT && path_inside(*item + 1, path))
			return true;
	return false;
}

/* Not one that merely holds a work tree, as what a project's tests leave behind may. */
static bool scratch_entry_lasts(const struct kept *kept, const char *entry)
{
	AUTO_FD int dir = dir_walk(kept->files, entry + 1, false);
	return (dir < 0 ? errno == EACCES : holds_work_tree(kept, dir, ".git", 0)) || holds_project(kept, entry);
}

/* first is the first of its entries. */
static bool dot_entry_lasts(const struct kept *kept, const char *dot_entry, char **first)
{
	if (holds_project(kept, dot_entry))
		return true;
	AUTO(cursor) files = CURSOR(kept->files);
	for (char **entry = first; *entry && path_within(*entry, dot_entry); entry++)
		if (cursor_parent(&files, *entry + 1, false) < 0 ||
		    holds_work_tree(kept, files.dir, path_name(*entry), 0))
			return true;
	return false;
}

/* Adds each entry to one of the lists. */
static void sort_out(const struct kept *kept, struct strv *work, struct strv *dropped)
{
	AUTO_FREE char *judged = NULL;
	bool lasts = false;
	vec_each(entry, &kept->entries) {
		AUTO_FREE char *dot_entry = mount_points_dot_entry(&kept->record, *entry);
		if (dot_entry && !same_text(dot_entry, judged)) {
			lasts = dot_entry_lasts(kept, dot_entry, entry);
			replace_text(&judged, xstrdup(dot_entry));
		}
		AUTO_FREE char *scratch = mount_points_scratch_entry(&kept->record, *entry);
		bool is_work = scratch ? scratch_entry_lasts(kept, scratch) : !dot_entry || lasts;
		strv_add(is_work ? work : dropped, *entry);
	}
}

int kept_list(int sandbox, struct strv *entries)
{
	AUTO(kept) kept = { .files = -1 };
	AUTO(strv) dropped = { 0 };
	if (load(&kept, sandbox) < 0)
		return -1;
	sort_out(&kept, entries, &dropped);
	return 0;
}

bool kept_holds_work(int sandbox)
{
	AUTO(strv) entries = { 0 };
	return kept_list(sandbox, &entries) < 0 || entries.len;
}

int kept_open(int sandbox, const char *path)
{
	AUTO_FREE char *full = path_join(KEPT "/" KEPT_FILES, path + 1);
	errno = ENOENT;
	return sandbox < 0 ? -1 : dir_walk(sandbox, full, false);
}

mode_t kept_type(int sandbox, const char *path)
{
	struct stat status;
	AUTO_FREE char *parent = path_parent(path);
	AUTO_FD int dir = kept_open(sandbox, parent);
	return dir < 0 || file_status(dir, path_name(path), &status) < 0 ? 0 : status.st_mode & S_IFMT;
}

static int remove_all(int files, const struct strv *paths)
{
	AUTO(cursor) cursor = CURSOR(files);
	vec_each(path, paths)
		if (cursor_parent(&cursor, *path + 1, false) < 0 || tree_remove(cursor.dir, path_name(*path)) < 0)
			return -1;
	return 0;
}

int kept_tidy(int sandbox)
{
	/* Most runs leave nothing, and are spared a look at each mode. */
	AUTO(kept) as_is = { .files = -1 };
	if (load(&as_is, sandbox) == 0 && !as_is.entries.len && remove_all(as_is.files, &as_is.generated) == 0)
		return 0;

	AUTO(kept) kept = { .files = -1, .mends = true };
	AUTO(strv) work = { 0 };
	if (load(&kept, sandbox) < 0)
		return -1;
	sort_out(&kept, &work, &kept.generated);
	return remove_all(kept.files, &kept.generated) < 0 ? -1 : work.len > 0;
}
