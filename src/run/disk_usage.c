#include "run/disk_usage.h"

#include <errno.h>
#include <signal.h>
#include <sys/statvfs.h>

#include "base/path.h"
#include "base/sys/clock.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"

struct measuring {
	struct disk_usage *usage;
	struct disk_amount enough;
	struct timespec since;
	dev_t device;
	fsblkcnt_t blocks; /* of the file system, by which it is known through an overlay */
	bool open_only;    /* each file that is open for writing is judged alone */
	bool releases;
	bool done;
};

/* Links share a file's room. Whiteouts are often links too, and a deletion is not held against the sandbox. */
static void count(struct measuring *self, const struct stat *status)
{
	int64_t links = S_ISDIR(status->st_mode) || !status->st_nlink ? 1 : (int64_t)status->st_nlink;
	struct disk_amount amount = { { status->st_blocks * 512 / links, !S_ISCHR(status->st_mode) } };
	for (int kind = 0; kind < DISK_KINDS; kind++) {
		self->usage->all.of[kind] += amount.of[kind];
		if (!clock_is_later(self->since, status->st_ctim))
			self->usage->recent.of[kind] += amount.of[kind];
		self->done |= self->usage->recent.of[kind] >= self->enough.of[kind];
	}
}

/* What was never written reads as a hole. The F_SETLEASE keeps out another run on the same box. */
static void release_unwritten(int dir, const char *name, const struct stat *status)
{
	enum { WORTHWHILE = 1 << 20, PUNCH = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE };
	if (!S_ISREG(status->st_mode) || status->st_blocks * 512 < WORTHWHILE)
		return;
	AUTO_FD int file = openat(dir, name, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat held;
	if (file < 0 || fcntl(file, F_SETSIG, SIGURG) < 0 || fcntl(file, F_SETLEASE, F_WRLCK) < 0 ||
	    fstat(file, &held) < 0 || ftruncate(file, held.st_size) < 0)
		return;
	for (off_t at = 0; (at = lseek(file, at, SEEK_HOLE)) >= 0 && at < held.st_size;) {
		off_t end = lseek(file, at, SEEK_DATA);
		end = end < 0 && errno == ENXIO ? held.st_size : end;
		if (end < 0 || fallocate(file, PUNCH, at, end - at) < 0)
			break;
		at = end;
	}
	futimens(file, (struct timespec[]){ held.st_atim, held.st_mtim });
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
	for (size_t i = 0; i < files.len && !self->done; i++) {
		if (fstatat(dir, files.items[i], &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		count(self, &status);
		if (self->releases && !clock_is_later(self->since, status.st_ctim))
			release_unwritten(dir, files.items[i], &status);
	}
	vec_each(child, &dirs)
		count_tree(self, dir, *child, depth + 1);
}

static void count_open(struct measuring *self, int process)
{
	AUTO_FD int dir = dir_open(process, "fd");
	AUTO(strv) numbers = { 0 };
	if (dir >= 0)
		dir_list(dir, &numbers);
	vec_each(number, &numbers) {
		struct stat status;
		struct statvfs where;
		bool writes = file_status(dir, *number, &status) == 0 && (status.st_mode & S_IWUSR);
		AUTO_FD int file = writes ? openat(dir, *number, O_PATH | O_CLOEXEC) : -1;
		if (file < 0 || fstatvfs(file, &where) < 0 || where.f_blocks != self->blocks ||
		    fstat(file, &status) < 0 || !S_ISREG(status.st_mode))
			continue;
		if (self->open_only)
			*self->usage = (struct disk_usage){ 0 }; /* Several may have the same one open. */
		if (self->open_only || !status.st_nlink)
			count(self, &status);
	}
}

static void count_processes(struct measuring *self)
{
	AUTO(strv) pids = { 0 };
	strv_take(&pids, xasprintf("%d", getpid()));
	for (size_t i = 0; i < pids.len && !self->done; i++) {
		AUTO_FREE char *path = path_join("/proc", pids.items[i]);
		AUTO_FD int process = dir_open(AT_FDCWD, path);
		AUTO_FD int tasks = process < 0 ? -1 : dir_open(process, "task");
		AUTO(strv) threads = { 0 };
		if (tasks < 0 || dir_list(tasks, &threads) < 0)
			continue;
		count_open(self, process);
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

/* A sandbox's writes can go to any read-write mount that is on the same file system. */
static void count_places(struct measuring *self, const struct disk_reserve *reserve, const char *below)
{
	AUTO(strv) places = { 0 };
	vec_each(overlay, reserve->overlays)
		add_place(&places, overlay->dir);
	add_place(&places, reserve->session);
	vec_each(step, &reserve->plan->steps)
		if (step->kind == STEP_RW && path_within(step->source, below))
			add_place(&places, step->source);
	vec_each(place, &places)
		count_tree(self, AT_FDCWD, *place, 0);
}

static struct measuring begin(const struct disk_reserve *reserve, struct disk_amount enough,
			      struct disk_usage *usage)
{
	struct stat status = { 0 };
	struct statvfs where = { 0 };
	stat(reserve->session, &status);
	statvfs(reserve->session, &where);
	*usage = (struct disk_usage){ 0 };
	return (struct measuring){ usage, enough, reserve->since, status.st_dev, where.f_blocks };
}

bool disk_usage_measure(const struct disk_reserve *reserve, struct disk_amount enough, struct disk_usage *usage)
{
	/* The writer goes on meanwhile, and the fastest ones are found without a walk. */
	struct measuring self = begin(reserve, enough, usage);
	self.open_only = true;
	count_processes(&self);
	if (self.done)
		return true;

	self = begin(reserve, enough, usage);
	count_places(&self, reserve, "/");
	count_processes(&self); /* for the files that have no name */
	return self.done;
}

void disk_usage_release_unwritten(const struct disk_reserve *reserve)
{
	struct disk_usage usage;
	struct measuring self = begin(reserve, DISK_UNLIMITED, &usage);
	AUTO_FREE char *state = path_parent(reserve->session);
	self.releases = true;
	count_places(&self, reserve, state);
}
