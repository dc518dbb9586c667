#include "run/usage.h"

#include <sys/statvfs.h>

#include "base/path.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/tree.h"

struct measuring {
	struct usage *usage;
	struct room_amount enough;
	struct timespec since;
	dev_t device;
	fsblkcnt_t blocks; /* of the file system, by which it is known through an overlay */
	bool done;
};

/* Links share a file's room. Whiteouts are often links too, and a deletion is not held against the sandbox. */
static void count(struct measuring *self, const struct stat *status)
{
	int64_t links = S_ISDIR(status->st_mode) || !status->st_nlink ? 1 : (int64_t)status->st_nlink;
	struct room_amount amount = { { status->st_blocks * 512 / links, !S_ISCHR(status->st_mode) } };
	for (int kind = 0; kind < ROOM_KINDS; kind++) {
		self->usage->all.of[kind] += amount.of[kind];
		if (!clock_is_later(self->since, status->st_ctim))
			self->usage->recent.of[kind] += amount.of[kind];
		self->done |= self->usage->recent.of[kind] >= self->enough.of[kind];
	}
}

static void count_tree(struct measuring *self, int parent, const char *name, int depth)
{
	AUTO_FD int dir = self->done || depth == TREE_DEPTH_LIMIT ? -1 : dir_open(parent, name);
	AUTO(strv) dirs = { 0 };
	AUTO(strv) files = { 0 };
	struct stat status;
	if (dir < 0 || fstat(dir, &status) < 0 || status.st_dev != self->device)
		return;
	count(self, &status);
	dir_list_apart(dir, &dirs, &files);
	for (size_t i = 0; i < files.len && !self->done; i++)
		if (fstatat(dir, files.items[i], &status, AT_SYMLINK_NOFOLLOW) == 0)
			count(self, &status);
	vec_each(child, &dirs)
		count_tree(self, dir, *child, depth + 1);
}

/* A file that is open and has no name is in no tree. */
static void count_nameless(struct measuring *self, int process)
{
	AUTO_FD int dir = dir_open(process, "fd");
	AUTO(strv) numbers = { 0 };
	if (dir >= 0)
		dir_list(dir, &numbers);
	vec_each(number, &numbers) {
		AUTO_FREE char *target = link_read(dir, *number);
		AUTO_FD int file =
			target && strstr(target, " (deleted)") ? openat(dir, *number, O_PATH | O_CLOEXEC) : -1;
		struct stat status;
		struct statvfs where;
		if (file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) && !status.st_nlink &&
		    fstatvfs(file, &where) == 0 && where.f_blocks == self->blocks)
			count(self, &status);
	}
}

static void count_processes(struct measuring *self, const char *first)
{
	AUTO(strv) pids = { 0 };
	strv_add(&pids, first);
	for (size_t i = 0; i < pids.len && !self->done; i++) {
		AUTO_FREE char *path = path_join("/proc", pids.items[i]);
		AUTO_FD int process = dir_open(AT_FDCWD, path);
		AUTO_FD int tasks = process < 0 ? -1 : dir_open(process, "task");
		AUTO(strv) threads = { 0 };
		if (tasks < 0 || dir_list(tasks, &threads) < 0)
			continue;
		count_nameless(self, process);
		vec_each(thread, &threads) {
			AUTO_FREE char *name = path_join(*thread, "children");
			AUTO_FREE char *children = file_read_text(tasks, name);
			strv_split_words(&pids, children ? children : "", " \n");
		}
	}
}

static void add_place(struct strv *places, const char *path)
{
	vec_each(place, places)
		if (path_within(path, *place))
			return;
	for (size_t i = places->len; i-- > 0;)
		if (path_within(places->items[i], path))
			strv_remove(places, i);
	strv_add(places, path);
}

bool usage_measure(const struct room *room, struct room_amount enough, struct usage *usage)
{
	AUTO(strv) places = { 0 };
	vec_each(overlay, room->overlays)
		add_place(&places, overlay->dir);
	add_place(&places, room->session);
	vec_each(step, &room->plan->steps)
		if (step->kind == STEP_RW)
			add_place(&places, step->source);

	struct stat status = { 0 };
	struct statvfs where = { 0 };
	stat(room->session, &status);
	statvfs(room->session, &where);
	*usage = (struct usage){ 0 };
	struct measuring self = { usage, enough, room->since, status.st_dev, where.f_blocks };
	vec_each(place, &places)
		count_tree(&self, AT_FDCWD, *place, 0);
	AUTO_FREE char *pid = xasprintf("%d", getpid());
	count_processes(&self, pid);
	return self.done;
}
