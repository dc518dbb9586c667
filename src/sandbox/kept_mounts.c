#include "sandbox/kept_mounts.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/kept.h"

int kept_mounts_open(struct kept_mounts *kept, const char *dir)
{
	if ((kept->dir = dir_ensure(AT_FDCWD, dir)) < 0 || (kept->files = dir_ensure(kept->dir, KEPT_FILES)) < 0)
		return -1;
	return kept_mountpoints_read(kept->dir, &kept->record);
}

static bool is_used(const struct kept_mounts *kept, enum made kind, const char *path)
{
	return kept_mountpoints_have(&kept->used, kind, path);
}

/* Comes before the thing is made, so that a kill in between leaves nothing that passes for work. */
int kept_mounts_note(struct kept_mounts *kept, enum made kind, const char *path)
{
	if (is_used(kept, kind, path))
		return 0;
	const char *item = kept_mountpoints_add(&kept->used, kind, path);
	if (kept_mountpoints_have(&kept->record, kind, path))
		return 0;
	if (kept->appending < 0)
		kept->appending = openat(kept->dir, MOUNT_POINTS, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	return kept->appending < 0 ? -1 : write_all(kept->appending, item, strlen(item) + 1);
}

bool kept_mounts_made_link(const struct kept_mounts *kept, const char *path)
{
	return is_used(kept, MADE_LINK, path);
}

static int rename_as_kept(int dir, const char *name)
{
	enum { STEM_LIMIT = 200 };
	AUTO_FREE char *other = xasprintf("%.*s.kept", STEM_LIMIT, name);
	for (unsigned long number = 2; rename_to_vacant(dir, name, dir, other) < 0; number++) {
		if (errno != EEXIST)
			return -1;
		replace_text(&other, xasprintf("%.*s.kept-%lu", STEM_LIMIT, name, number));
	}
	return 0;
}

/* Prevents the loss of work that lies where a mount has to go: only what agentwrap made is deleted. */
static int clear_way(const struct kept_mounts *kept, int dir, const char *path, const struct stat *status)
{
	const char *name = path_name(path);
	if (!status->st_mode)
		return 0;
	if (kept_mountpoints_match(&kept->used, path, status)) {
		errno = ENOTDIR; /* Two of this run's own steps clash. */
		return -1;
	}
	if (kept_mountpoints_match(&kept->record, path, status) &&
	    unlinkat(dir, name, S_ISDIR(status->st_mode) ? AT_REMOVEDIR : 0) == 0)
		return 0;
	return rename_as_kept(dir, name);
}

static bool is_empty(int dir, const char *name, const struct stat *status)
{
	AUTO_FD int below = S_ISDIR(status->st_mode) ? dir_open(dir, name) : -1;
	return below < 0 ? !status->st_size : dir_is_empty(below) == 1;
}

int kept_mounts_provide(struct kept_mounts *kept, int dir, const char *path, mode_t mode, bool is_covered)
{
	enum made kind = S_ISDIR(mode) ? MADE_DIRECTORY : MADE_EMPTY_FILE;
	const char *name = path_name(path);
	struct stat status;
	if (is_used(kept, kind, path) || is_used(kept, MADE_LINK, path) || strv_has(&kept->covered, path))
		return 0;
	if (file_status(dir, name, &status) < 0)
		return -1;
	if ((status.st_mode & S_IFMT) != (mode & S_IFMT)) {
		if (clear_way(kept, dir, path, &status) < 0 || kept_mounts_note(kept, kind, path) < 0)
			return -1;
		return S_ISDIR(mode) ? mkdirat(dir, name, mode & ALLPERMS) : mknodat(dir, name, mode, 0);
	}

	if (is_covered && !kept_mountpoints_have(&kept->record, kind, path) && !is_empty(dir, name, &status)) {
		strv_add(&kept->covered, path);
		return 0;
	}
	/* Init can pass through a directory of any mode, but the command could not. */
	if (S_ISDIR(mode) && (~status.st_mode & S_IRWXU) && file_open_up(dir, name, S_IRWXU) < 0)
		return -1;
	return kept_mounts_note(kept, kind, path);
}

int kept_mounts_open_directory(struct kept_mounts *kept, const char *path, mode_t mode)
{
	if (streq(path, "/"))
		return dup_fd(kept->files);
	AUTO_FREE char *above = path_parent(path);
	AUTO_FD int dir = kept_mounts_open_directory(kept, above, 0755);
	return dir < 0 || kept_mounts_provide(kept, dir, path, S_IFDIR | mode, false) < 0
		       ? -1
		       : dir_open(dir, path_name(path));
}

int kept_mounts_move_in(struct kept_mounts *kept, int from, const char *path)
{
	struct stat status;
	const char *name = path_name(path);
	AUTO_FREE char *parent = path_parent(path);
	AUTO_FD int dir = kept_mounts_open_directory(kept, parent, 0755);
	if (dir < 0 || file_status(dir, name, &status) < 0 || clear_way(kept, dir, path, &status) < 0 ||
	    file_open_up(from, name, S_IWUSR) < 0)
		return -1;
	return rename_to_vacant(from, name, dir, name);
}

int kept_mounts_expect_link(struct kept_mounts *kept, int dir, const char *path)
{
	struct stat status;
	if (file_status(dir, path_name(path), &status) < 0 || clear_way(kept, dir, path, &status) < 0)
		return -1;
	return kept_mounts_note(kept, MADE_LINK, path);
}

/* Anywhere but among the home's settings, an edit to the file would be work, and would be lost with it. */
int kept_mounts_expect_file(struct kept_mounts *kept, int dir, const char *path)
{
	struct stat status;
	AUTO_FREE char *dot_entry = kept_mountpoints_dot_entry(&kept->used, path);
	if (file_status(dir, path_name(path), &status) < 0)
		return -1;
	if (!dot_entry || (S_ISREG(status.st_mode) && !kept_mountpoints_match(&kept->record, path, &status)))
		return 0;
	return clear_way(kept, dir, path, &status) < 0 || kept_mounts_note(kept, MADE_FILE, path) < 0 ? -1 : 1;
}

/* Returns whether it stays: a directory does while there is work in it, unless it has become a work tree. */
static bool remove_unused(const struct kept_mounts *kept, struct cursor *files, const char *path)
{
	struct stat status;
	const char *name = path_name(path);
	if (cursor_parent(files, path + 1, false) < 0 || file_status(files->dir, name, &status) < 0 ||
	    !kept_mountpoints_match(&kept->record, path, &status) ||
	    kept_mountpoints_match(&kept->used, path, &status) ||
	    unlinkat(files->dir, name, S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0) == 0)
		return false;
	AUTO_FD int dir = dir_open(files->dir, name);
	return dir >= 0 && !work_tree_at(dir, path, NULL);
}

int kept_mounts_finish(struct kept_mounts *kept)
{
	AUTO(cursor) files = CURSOR(kept->files);
	bool is_stale = false;
	/* Backwards, directories come last, each after all that lay in it. */
	vec_each_reverse(item, &kept->record) {
		enum made kind = (enum made)(*item)[0];
		const char *path = *item + 1;
		if (is_used(kept, kind, path))
			continue;
		if (kind == MADE_HOME || kind == MADE_TEMP_DIR || kind == MADE_PROJECT ||
		    (kind == MADE_LINK_TARGET && file_exists(kept->files, path + 1)) ||
		    (kind != MADE_LINK_TARGET && remove_unused(kept, &files, path) && kind == MADE_DIRECTORY))
			kept_mountpoints_add(&kept->used, kind, path);
		else
			is_stale = true;
	}
	if (!is_stale)
		return 0;
	close_fd(&kept->appending);
	return file_replace_list(kept->dir, MOUNT_POINTS, &kept->used, false);
}

void kept_mounts_free(struct kept_mounts *kept)
{
	close_fd(&kept->dir);
	close_fd(&kept->files);
	close_fd(&kept->appending);
	strv_free(&kept->record);
	strv_free(&kept->used);
	strv_free(&kept->covered);
}
