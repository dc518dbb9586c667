#include "sync/files/kernel_rename.h"

#include <errno.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "sandbox/init_config.h"

/* The directories that init has been left to rebuild in this run, each ended by a NUL. */
#define REBUILDING "rebuilding"

/* What the sandbox made of the overlay is hostile: no link is followed, and no other mount is entered. */
static int copy_up_tree(int parent, const char *name, int depth, const atomic_bool *stop)
{
	struct stat status;
	AUTO_FD int entry = open_beneath(parent, name, O_PATH, RESOLVE_NO_XDEV);
	if (entry < 0 || fstat(entry, &status) < 0)
		return errno == ENOENT ? 0 : -1;
	struct timespec times[] = { status.st_atim, { .tv_nsec = UTIME_OMIT } };
	if (*stop || depth > TREE_DEPTH_LIMIT || utimensat(entry, "", times, AT_EMPTY_PATH) < 0)
		return -1;
	if (!S_ISDIR(status.st_mode))
		return 0;

	AUTO(strv) names = { 0 };
	if (replace_fd(&entry, dir_open(entry, ".")) < 0 || dir_list(entry, &names) < 0)
		return -1;
	vec_each(child, &names)
		if (copy_up_tree(entry, *child, depth + 1, stop) < 0)
			return -1;
	return 0;
}

static ino_t number_inside(const struct live_overlay *live, const char *path)
{
	struct stat status;
	AUTO_FD int dir = open_beneath(live->root, path, O_PATH | O_DIRECTORY, RESOLVE_NO_XDEV);
	return dir >= 0 && fstat(dir, &status) == 0 ? status.st_ino : 0;
}

/* The directory gets another inode number when it is no longer the project's. Retries while it is in use. */
static bool await_new_lookup(const struct live_overlay *live, const char *path, ino_t before)
{
	enum { TRIES = 20, PAUSE_MICROSECONDS = 1000 };
	for (int i = 0; i < TRIES && overlay_forget_names(live) == 0; i++) {
		if (number_inside(live, path) != before)
			return true;
		usleep(PAUSE_MICROSECONDS);
	}
	return false;
}

static bool shows_project(const struct live_overlay *live, int upper, const char *path)
{
	AUTO_FD int project = dir_open(AT_FDCWD, live->overlay->step->source);
	AUTO_FD int host = open_beneath(project, path, O_PATH | O_DIRECTORY, 0);
	AUTO_FREE char *any_entry = path_join(path, COPY_UP_SCRATCH);
	return host >= 0 && layer_covers(ENGINE_KERNEL, upper, any_entry) != 1;
}

static bool make_movable(const struct live_overlay *live, int upper, const char *path, const atomic_bool *stop)
{
	if (!shows_project(live, upper, path) || copy_up_tree(live->root, path, 0, stop) < 0)
		return false;
	ino_t before = number_inside(live, path);
	AUTO_FD int dir = open_beneath(upper, path, O_RDONLY | O_DIRECTORY, 0);
	return before && dir >= 0 && layer_set_opaque(ENGINE_KERNEL, dir) == 0 &&
	       await_new_lookup(live, path, before);
}

static int note_rebuilding(int sandbox, const char *path)
{
	AUTO_FD int file =
		openat(sandbox, REBUILDING, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
	return file < 0 ? -1 : write_all(file, path, strlen(path) + 1);
}

/* Returns whether init is to rebuild it. One that is not in the overlay itself lies in another mount. */
static bool serve(const struct live_overlay *live, const char *path, const atomic_bool *stop)
{
	if (!number_inside(live, path))
		return true;
	AUTO_FD int sandbox = dir_open(AT_FDCWD, live->overlay->dir);
	AUTO_FD int upper = sandbox < 0 ? -1 : dir_open(sandbox, "upper");
	return upper >= 0 && !make_movable(live, upper, path, stop) && !*stop &&
	       note_rebuilding(sandbox, path) == 0;
}

int kernel_rename_serve(const struct instance *instance, const atomic_bool *stop)
{
	AUTO_FD int answer = -1;
	AUTO_FREE char *asked = xcalloc(PATH_MAX + 1, 1);
	if (packet_receive_one(instance->renames, asked, PATH_MAX, &answer) <= 0)
		return -1;
	AUTO_FREE char *path = path_absolute("/", asked);
	bool must_rebuild = true;
	vec_each(live, &instance->overlays) {
		const struct step *step = live->overlay->step;
		if (step->kind == STEP_PROJECT && live->overlay->engine == ENGINE_KERNEL &&
		    path_inside(path, step->dest))
			must_rebuild = must_rebuild && serve(live, path_below(path, step->dest), stop);
	}
	if (!*stop)
		send(answer, &must_rebuild, sizeof(must_rebuild), MSG_DONTWAIT | MSG_NOSIGNAL);
	return 0;
}

/* Where both have a name, it is a directory that had moved in part, or the place that an entry has left. */
static int move_back(int parent, const char *name, int to, int depth)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int from = dir_open(parent, name);
	if (from < 0 || depth > TREE_DEPTH_LIMIT || dir_list(from, &names) < 0)
		return from < 0 && errno != ENOENT && errno != ENOTDIR && errno != ELOOP ? -1 : 0;
	vec_each(child, &names) {
		struct stat status;
		int entry = layer_stat(ENGINE_KERNEL, to, *child, &status);
		AUTO_FD int below = S_ISDIR(status.st_mode) ? dir_open(to, *child) : -1;
		if (entry < 0 || (below >= 0 && move_back(from, *child, below, depth + 1) < 0) ||
		    (entry != LAYER_PRESENT && layer_rename(from, *child, to, *child, false) < 0))
			return -1;
	}
	return unlinkat(parent, name, AT_REMOVEDIR) < 0 && errno != ENOTEMPTY ? -1 : 0;
}

int kernel_rename_recover(int sandbox)
{
	AUTO(strv) paths = { 0 };
	if (file_read_list(sandbox, REBUILDING, &paths) < 0)
		return errno == ENOENT ? 0 : -1;
	AUTO_FD int upper = dir_open(sandbox, "upper");
	vec_each_reverse(path, &paths) {
		AUTO_FREE char *above = path_parent(*path);
		AUTO_FD int parent = dir_walk(upper, above, false);
		AUTO_FD int dir = parent < 0 ? -1 : dir_walk(upper, *path, false);
		if (dir >= 0 &&
		    (move_back(dir, COPY_UP_SCRATCH, dir, 0) < 0 || move_back(parent, COPY_UP_SCRATCH, dir, 0) < 0))
			return -1;
	}
	return file_remove(sandbox, REBUILDING);
}
