#include "run/disk_reserve.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "base/path.h"
#include "base/sys/clock.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"

#define DISK_UNLIMITED ((struct disk_amount){ { INT64_MAX, INT64_MAX } })

/* How much of the state directory's file system the sandbox has written to. */
struct disk_usage {
	struct disk_amount all;
	struct disk_amount recent; /* in files that have changed since reserve->since */
};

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

/* Stops early, and returns true, once recent has reached enough of either kind. */
static bool disk_usage_measure(const struct disk_reserve *reserve, struct disk_amount enough,
			       struct disk_usage *usage)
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

static const struct disk_amount default_reserve = { { RESERVE_BYTES, RESERVE_FILES } };
/* What the fastest writer takes in a millisecond. */
static const struct disk_amount fastest = { { 4 << 20, 200 } };
/* What any run may write, however little is left. It must be able to delete files. */
static const struct disk_amount least_allowance = { { 256 << 10, 64 } };

/* A kind that the file system does not count never runs out. */
static int read_free_space(const struct disk_reserve *reserve, struct disk_amount *left, struct disk_amount *size)
{
	struct statvfs now;
	if (statvfs(reserve->session, &now) < 0)
		return -1;
	*size = (struct disk_amount){ { (int64_t)(now.f_blocks * now.f_frsize), (int64_t)now.f_files } };
	*left = (struct disk_amount){ { (int64_t)(now.f_bavail * now.f_frsize), (int64_t)now.f_favail } };
	for (int kind = 0; kind < DISK_KINDS; kind++)
		if (size->of[kind] <= 0)
			left->of[kind] = INT64_MAX;
	return 0;
}

static bool is_plenty(const struct disk_reserve *reserve, struct disk_amount left)
{
	for (int kind = 0; kind < DISK_KINDS; kind++)
		if (left.of[kind] - reserve->size.of[kind] < reserve->size.of[kind] / 4)
			return false;
	return true;
}

static void start_period(struct disk_reserve *reserve, struct disk_amount left)
{
	/* File systems stamp with this clock, or a later one. */
	clock_gettime(CLOCK_REALTIME_COARSE, &reserve->since);
	reserve->free_at_start = left;
}

/* The milliseconds in which a writer could take half of the reserve, or of what is left of it. */
static int poll_interval(const struct disk_reserve *reserve, struct disk_amount left, bool is_falling)
{
	enum { WHILE_FALLING = 1, WHILE_STILL = 10, LONGEST = 2000 };
	int64_t pause = LONGEST;
	for (int kind = 0; kind < DISK_KINDS; kind++)
		pause = MIN(pause,
			    (left.of[kind] - MIN(left.of[kind], reserve->size.of[kind]) / 2) / fastest.of[kind]);
	return (int)MAX(pause, is_falling ? WHILE_FALLING : WHILE_STILL);
}

struct history {
	struct disk_amount last_cleared; /* what was free when the sandbox was last found not to be the cause */
	struct disk_amount first_usage;  /* all that it held when that was first found, or 0 */
};

/*
 * When the reserve is first touched, and each time that it has shrunk by an eighth, the sandbox is the cause if
 * half as much is its own doing. A file that it only added to counts in full at first, and from then on by its
 * growth.
 */
static bool sandbox_is_cause(const struct disk_reserve *reserve, struct history *history, struct disk_amount left)
{
	struct disk_amount enough = DISK_UNLIMITED;
	bool has_shrunk = false;
	for (int kind = 0; kind < DISK_KINDS; kind++) {
		int64_t *last_cleared = &history->last_cleared.of[kind];
		*last_cleared = MAX(*last_cleared, left.of[kind]);
		int64_t step = MIN(*last_cleared, reserve->size.of[kind]) / 8;
		if (*last_cleared >= reserve->size.of[kind])
			step = MIN(step, *last_cleared - left.of[kind]);
		step = MAX(step, least_allowance.of[kind]);
		if (left.of[kind] < reserve->size.of[kind] && *last_cleared - left.of[kind] >= step) {
			enough.of[kind] = step / 2;
			has_shrunk = true;
		}
	}
	if (!has_shrunk)
		return false;

	struct disk_usage usage;
	history->last_cleared = left;
	if (!history->first_usage.of[DISK_FILES]) {
		bool reached = disk_usage_measure(reserve, enough, &usage);
		history->first_usage = usage.all;
		return reached;
	}
	disk_usage_measure(reserve, DISK_UNLIMITED, &usage);
	for (int kind = 0; kind < DISK_KINDS; kind++) {
		if (usage.all.of[kind] - history->first_usage.of[kind] >= enough.of[kind])
			return true;
		history->first_usage.of[kind] = MIN(history->first_usage.of[kind], usage.all.of[kind]);
	}
	return false;
}

/* A writer that was asked to stop could fill the disk while it thinks about it. */
static void *monitor(void *argument)
{
	struct disk_reserve *reserve = argument;
	struct history history = { reserve->free_at_start };
	struct disk_amount before = reserve->free_at_start;
	struct disk_amount left;
	struct disk_amount size;
	while (read_free_space(reserve, &left, &size) == 0) {
		if (is_plenty(reserve, left)) {
			start_period(reserve, left);
			history = (struct history){ left };
		} else if (sandbox_is_cause(reserve, &history, left)) {
			reserve->is_exhausted = true;
			kill(reserve->init, SIGKILL);
			break;
		}
		bool is_falling =
			left.of[DISK_BYTES] < before.of[DISK_BYTES] || left.of[DISK_FILES] < before.of[DISK_FILES];
		before = left;
		if (fd_is_ready(reserve->stopping, poll_interval(reserve, left, is_falling)))
			break;
	}
	return NULL;
}

void disk_reserve_start(struct disk_reserve *reserve, int64_t bytes)
{
	enum { LATEST_START = 250 };
	struct disk_amount left;
	struct disk_amount size;
	if (read_free_space(reserve, &left, &size) < 0)
		return;
	for (int kind = 0; kind < DISK_KINDS; kind++)
		reserve->size.of[kind] = state_reserve_of(size.of[kind], default_reserve.of[kind]);
	if (bytes)
		reserve->size.of[DISK_BYTES] = bytes;
	start_period(reserve, left);
	reserve->due = clock_milliseconds() + MIN(poll_interval(reserve, left, true), LATEST_START);
}

static void start_thread(void *data, struct event event)
{
	struct disk_reserve *reserve = data;
	reserve->stopping = eventfd(0, EFD_CLOEXEC);
	if (reserve->stopping >= 0 && (errno = pthread_create(&reserve->thread, NULL, monitor, reserve)) == 0) {
		pthread_setname_np(reserve->thread, "disk-reserve");
		return;
	}
	close_fd(&reserve->stopping);
	loop_end(event.loop, fail_errno(event.loop->err, "cannot watch the free space in %s", reserve->session));
}

void disk_reserve_register(struct disk_reserve *reserve, struct loop *loop)
{
	loop_add(loop, (struct handler){ start_thread, reserve, .due = &reserve->due });
}

void disk_reserve_stop(struct disk_reserve *reserve)
{
	if (reserve->stopping >= 0) {
		eventfd_write(reserve->stopping, 1);
		pthread_join(reserve->thread, NULL);
	}
	close_fd(&reserve->stopping);
}

void disk_reserve_finish(const struct disk_reserve *reserve, struct report *report)
{
	struct disk_amount left;
	struct disk_amount size;
	struct history history = { reserve->free_at_start }; /* A run may end between two checks. */
	if (read_free_space(reserve, &left, &size) < 0 ||
	    !(reserve->is_exhausted || sandbox_is_cause(reserve, &history, left)))
		return;

	/* Frees the space that recently changed files hold and have not written to. No contents change. */
	AUTO_FREE char *state = path_parent(reserve->session);
	struct measuring self = begin(reserve, DISK_UNLIMITED, &(struct disk_usage){ 0 });
	self.releases = true;
	count_places(&self, reserve, state);

	AUTO_FREE char *amount = left.of[DISK_FILES] < reserve->size.of[DISK_FILES]
					 ? xasprintf("%lld more files", (long long)reserve->size.of[DISK_FILES])
					 : xasprintf("%.1f MiB", (double)reserve->size.of[DISK_BYTES] / (1 << 20));
	report_warning(report,
		       "%s brought the disk of %s under its reserve of %s (disk-reserve under [run]); its changes "
		       "are kept, and another run can delete files",
		       reserve->is_exhausted ? "the run was stopped, since its writes" : "the run's writes", state,
		       amount);
}
