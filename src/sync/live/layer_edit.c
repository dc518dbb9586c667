#include "sync/live/layer_edit.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "sync/checkpoint/take.h"
#include "sync/files/layer_write.h"

#define STAGED "file"
#define DISPLACED "displaced"

static int root_of(const struct layer_edit *edit)
{
	return edit->mount >= 0 ? edit->mount : edit->workspace->upper;
}

struct layer_edit layer_edit_begin(const struct workspace *workspace, int mount, bool sees_writers)
{
	struct layer_edit edit = { workspace, mount, sees_writers, -1 };
	if (file_exists(workspace->upper, STAGING_DIR))
		tree_remove(root_of(&edit), STAGING_DIR);
	return edit;
}

/* What the sandbox made of the overlay is hostile: no link is followed, and no other mount is entered. */
static int open_inside(const struct layer_edit *edit, const char *path, int flags)
{
	return open_beneath(edit->mount, path, flags, RESOLVE_NO_XDEV);
}

/* From another mount namespace, replacing a mount point would take the mount away, so that fails with EXDEV. */
static int open_parent(const struct layer_edit *edit, const char *path)
{
	AUTO_FD int entry = edit->mount >= 0 ? open_inside(edit, path, O_PATH) : -1;
	if (edit->mount >= 0 && entry < 0 && errno == EXDEV)
		return -1;
	AUTO_FREE char *above = path_parent(path);
	return edit->mount >= 0 ? open_inside(edit, above, O_PATH | O_DIRECTORY)
				: layer_write_directory(edit->workspace, above);
}

/* It ignores itself, so that a git add inside passes it by. A git clean may take it away at any time. */
static int open_staging(struct layer_edit *edit)
{
	if (edit->staging >= 0 && file_exists(edit->workspace->upper, STAGING_DIR "/.gitignore"))
		return file_remove(edit->staging, STAGED);
	if ((mkdirat(root_of(edit), STAGING_DIR, 0700) < 0 && errno != EEXIST) ||
	    replace_fd(&edit->staging,
		       open_beneath(root_of(edit), STAGING_DIR, O_PATH | O_DIRECTORY, RESOLVE_NO_XDEV)) < 0 ||
	    file_remove(edit->staging, STAGED) < 0)
		return -1;
	AUTO_FD int rule = openat(edit->staging, ".gitignore", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return rule < 0 ? -1 : write_all(rule, "*\n", 2);
}

/* Whether the layer's file is as it was seen, and nobody has it open for writing. A rename moves its ctime. */
static bool is_at_rest(const struct layer_edit *edit, const char *path, const struct stat_data *seen)
{
	struct stat status;
	AUTO(cursor) upper = CURSOR(edit->workspace->upper);
	int dir = cursor_parent(&upper, path, false);
	AUTO_FD int file = S_ISREG(seen->mode) && dir >= 0 ? file_open_regular(dir, path_name(path)) : -1;
	if ((edit->sees_writers && file_is_being_written(file)) || file_status(dir, path_name(path), &status) < 0)
		return false;
	struct stat_data now = stat_data_of(&status);
	return now.mode == seen->mode && now.size == seen->size && now.mtime == seen->mtime;
}

/* Git writes a file's next version under this name, and relies on the file to stay as it is meanwhile. */
static bool is_locked(const struct layer_edit *edit, const char *path)
{
	struct stat status;
	AUTO_FREE char *lock = xasprintf("%s.lock", path_name(path));
	AUTO(cursor) upper = CURSOR(edit->workspace->upper);
	int dir = cursor_parent(&upper, path, false);
	return sandbox_is_git_path(edit->workspace->sandbox, path) &&
	       layer_stat(edit->workspace->sandbox->engine, dir, lock, &status) == LAYER_PRESENT;
}

static int fail_busy(void)
{
	errno = EBUSY;
	return -1;
}

int layer_edit_set_aside(const struct layer_edit *edit, const char *path, struct dir_entry version)
{
	const struct sandbox *sandbox = edit->workspace->sandbox;
	AUTO_FREE char *name = xasprintf(DISPLACED "/%jd-%d/%s", (intmax_t)time(NULL), getpid(), path);
	AUTO(cursor) aside = CURSOR(sandbox->dir);
	struct copy_source source = { version, .owner = edit->workspace->owner };
	int dir = cursor_parent(&aside, name, true);
	if (dir < 0 || copy_entry(&source, dir, path_name(path), &(struct stat_data){ 0 }) < 0)
		return -1;
	report_warning(edit->workspace->report, "the sandbox was writing to %s; its other version is in %s/%s",
		       path, sandbox->path, name);
	return 0;
}

/* For the staged file, if the sandbox has written to it after all and it cannot go back. */
static int rescue(const struct layer_edit *edit, const char *path)
{
	AUTO_FD int from = dir_open(edit->workspace->upper, STAGING_DIR);
	return layer_edit_set_aside(edit, path, (struct dir_entry){ from, STAGED, S_IFREG | 0600 }) < 0
		       ? -1
		       : fail_busy();
}

/* The adapter may take this for the sandbox's giving up the path's base, so it precedes the record of the new one.
 */
static int drop_displaced(const struct layer_edit *edit)
{
	return file_remove(edit->staging, STAGED);
}

static int exchange(const struct layer_edit *edit, int parent, const char *path, const struct stat_data *seen,
		    const struct stat_data *made)
{
	const char *name = path_name(path);
	if (renameat2(edit->staging, STAGED, parent, name, RENAME_EXCHANGE) < 0)
		return -1;
	if (is_at_rest(edit, STAGING_DIR "/" STAGED, seen) && !is_locked(edit, path)) {
		/* Git may have held the lock during the exchange, and have put its own version there since. */
		bool is_overwritten =
			sandbox_is_git_path(edit->workspace->sandbox, path) && !is_at_rest(edit, path, made);
		return drop_displaced(edit) < 0 ? -1 : is_overwritten ? fail_busy() : 0;
	}
	if (renameat2(edit->staging, STAGED, parent, name, RENAME_EXCHANGE) < 0 ||
	    !is_at_rest(edit, STAGING_DIR "/" STAGED, made))
		return rescue(edit, path);
	return fail_busy();
}

static int put_through_mount(const struct layer_edit *edit, int parent, const char *path,
			     const struct stat_data *seen, const struct stat_data *made)
{
	if (seen->mode)
		return exchange(edit, parent, path, seen, made);

	struct stat shown = { 0 };
	struct stat own;
	AUTO(cursor) upper = CURSOR(edit->workspace->upper);
	file_status(parent, path_name(path), &shown);
	int dir = cursor_parent(&upper, path, false);
	if (layer_stat(edit->workspace->sandbox->engine, dir, path_name(path), &own) == LAYER_PRESENT)
		return fail_busy();
	struct stat_data lower = stat_data_of(&shown);
	return shown.st_mode && !S_ISDIR(shown.st_mode)
		       ? exchange(edit, parent, path, &lower, made)
		       : rename_to_vacant(edit->staging, STAGED, parent, path_name(path));
}

/* On FUSE, a file that was written through the mount stays open in the layer for a moment after its close. */
static void await_close(const struct layer_edit *edit, const struct stat_data *made)
{
	enum { TRIES = 100, PAUSE_MICROSECONDS = 100 };
	for (int tries = 0; tries < TRIES && !is_at_rest(edit, STAGING_DIR "/" STAGED, made); tries++)
		usleep(PAUSE_MICROSECONDS);
}

int layer_edit_put(struct layer_edit *edit, const char *path, const struct copy_source *source,
		   const struct stat_data *seen, struct stat_data *made)
{
	if (edit->mount >= 0 && (is_locked(edit, path) || (seen->mode && !is_at_rest(edit, path, seen))))
		return fail_busy();
	AUTO_FD int parent = open_parent(edit, path);
	if (parent < 0 || open_staging(edit) < 0 || copy_entry(source, edit->staging, STAGED, made) < 0)
		return -1;
	if (edit->mount >= 0) {
		await_close(edit, made);
		return put_through_mount(edit, parent, path, seen, made);
	}
	if (!seen->mode && layer_remove(edit->workspace->sandbox->engine, parent, path_name(path)) < 0)
		return -1;
	return renameat(edit->staging, STAGED, parent, path_name(path));
}

static int remove_directly(const struct layer_edit *edit, int parent, const char *path)
{
	const struct workspace *workspace = edit->workspace;
	AUTO_FD int host = open_beneath(workspace->project, path, O_PATH, 0);
	if (layer_remove(workspace->sandbox->engine, parent, path_name(path)) < 0)
		return -1;
	return host < 0 ? 0 : layer_write_whiteout(workspace, path);
}

int layer_edit_remove_file(struct layer_edit *edit, const char *path, const struct stat_data *seen)
{
	const char *name = path_name(path);
	AUTO_FD int parent = open_parent(edit, path);
	if (parent < 0 || edit->mount < 0)
		return parent < 0 ? -1 : remove_directly(edit, parent, path);
	if (!seen->mode)
		return unlinkat(parent, name, 0);

	if (is_locked(edit, path) || !is_at_rest(edit, path, seen))
		return fail_busy();
	if (open_staging(edit) < 0 || rename_to_vacant(parent, name, edit->staging, STAGED) < 0)
		return -1;
	if (is_at_rest(edit, STAGING_DIR "/" STAGED, seen))
		return drop_displaced(edit);
	return rename_to_vacant(edit->staging, STAGED, parent, name) < 0 ? rescue(edit, path) : fail_busy();
}

/* As the engines do, it hides all that the whiteout did. */
static int make_directly(const struct layer_edit *edit, int parent, const char *name)
{
	enum engine engine = edit->workspace->sandbox->engine;
	struct stat status;
	if (layer_stat(engine, parent, name, &status) != LAYER_WHITEOUT)
		return mkdirat(parent, name, 0700);
	AUTO_FD int dir = layer_remove(engine, parent, name) < 0 ? -1 : dir_ensure(parent, name);
	return dir < 0 ? -1 : layer_set_opaque(engine, dir);
}

int layer_edit_directory(struct layer_edit *edit, const char *path, mode_t mode, bool is_new)
{
	const char *name = path_name(path);
	AUTO_FD int parent = open_parent(edit, path);
	/* The kernel may still show one that the host has removed, and a copy of that could not be listed. */
	if (parent < 0 ||
	    ((edit->mount < 0 ? make_directly(edit, parent, name) : mkdirat(parent, name, 0700)) < 0 &&
	     (errno != EEXIST || is_new)))
		return -1;
	AUTO_FD int dir = open_beneath(parent, name, O_RDONLY | O_DIRECTORY, RESOLVE_NO_XDEV);
	return dir < 0 ? -1 : fchmod(dir, mode & ALLPERMS);
}

int layer_edit_remove_directory(struct layer_edit *edit, const char *path)
{
	enum engine engine = edit->workspace->sandbox->engine;
	AUTO_FD int parent = open_parent(edit, path);
	if (parent < 0 || edit->mount >= 0)
		return parent < 0 ? -1 : unlinkat(parent, path_name(path), AT_REMOVEDIR);

	AUTO(strv) names = { 0 };
	AUTO_FD int dir = dir_open(parent, path_name(path));
	if (dir >= 0 && layer_list(engine, dir, &names) < 0)
		return -1;
	vec_each(name, &names) {
		struct stat status;
		errno = ENOTEMPTY;
		if (layer_stat(engine, dir, *name, &status) != LAYER_WHITEOUT)
			return -1;
	}
	return remove_directly(edit, parent, path);
}

void layer_edit_free(struct layer_edit *edit)
{
	if (edit->staging < 0)
		return;
	close_fd(&edit->staging);
	tree_remove(root_of(edit), STAGING_DIR);
}
