#include "run/disk_reserve.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "base/path.h"
#include "base/sys/clock.h"
#include "base/sys/fd.h"
#include "run/disk_usage.h"

enum { DEFAULT_PERCENT = 5 };
static const struct disk_amount default_reserve = { { INT64_C(1) << 30, 1 << 16 } };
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
		reserve->size.of[kind] = MIN(default_reserve.of[kind], size.of[kind] / 100 * DEFAULT_PERCENT);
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

/* A run may end between two checks. */
static bool has_just_used_up(const struct disk_reserve *reserve, struct disk_amount left)
{
	struct history history = { reserve->free_at_start };
	return sandbox_is_cause(reserve, &history, left);
}

void disk_reserve_finish(const struct disk_reserve *reserve, struct report *report)
{
	struct disk_amount left;
	struct disk_amount size;
	if (read_free_space(reserve, &left, &size) < 0 ||
	    !(reserve->is_exhausted || has_just_used_up(reserve, left)))
		return;
	disk_usage_release_unwritten(reserve);
	AUTO_FREE char *state = path_parent(reserve->session);
	AUTO_FREE char *amount = left.of[DISK_FILES] < reserve->size.of[DISK_FILES]
					 ? xasprintf("%lld more files", (long long)reserve->size.of[DISK_FILES])
					 : xasprintf("%.1f MiB", (double)reserve->size.of[DISK_BYTES] / (1 << 20));
	report_warning(report,
		       "%s brought the disk of %s under its reserve of %s (disk-reserve under [run]); its changes "
		       "are kept, and another run can delete files",
		       reserve->is_exhausted ? "the run was stopped, since its writes" : "the run's writes", state,
		       amount);
}
