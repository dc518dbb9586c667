#include "run/room.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "base/path.h"
#include "run/usage.h"
#include "sys/clock.h"
#include "sys/fd.h"

enum { DEFAULT_PERCENT = 5 };
static const struct room_amount default_reserve = { { INT64_C(1) << 30, 1 << 16 } };
/* What the fastest writer takes in a millisecond. */
static const struct room_amount fastest = { { 4 << 20, 200 } };
/* What any run may write, however little is left. It must be able to delete files. */
static const struct room_amount least_allowance = { { 256 << 10, 64 } };

/* A kind that the file system does not count never runs out. */
static int look(const struct room *room, struct room_amount *left, struct room_amount *size)
{
	struct statvfs now;
	if (statvfs(room->session, &now) < 0)
		return -1;
	*size = (struct room_amount){ { (int64_t)(now.f_blocks * now.f_frsize), (int64_t)now.f_files } };
	*left = (struct room_amount){ { (int64_t)(now.f_bavail * now.f_frsize), (int64_t)now.f_favail } };
	for (int kind = 0; kind < ROOM_KINDS; kind++)
		if (size->of[kind] <= 0)
			left->of[kind] = INT64_MAX;
	return 0;
}

static bool is_plenty(const struct room *room, struct room_amount left)
{
	for (int kind = 0; kind < ROOM_KINDS; kind++)
		if (left.of[kind] - room->reserve.of[kind] < room->reserve.of[kind] / 4)
			return false;
	return true;
}

static void set_mark(struct room *room, struct room_amount left)
{
	/* File systems stamp with this clock, or a later one. */
	clock_gettime(CLOCK_REALTIME_COARSE, &room->since);
	room->mark = left;
}

/* The milliseconds in which a writer could take half of the reserve, or of what is left of it. */
static int pause_for(const struct room *room, struct room_amount left, bool is_falling)
{
	enum { WHILE_FALLING = 1, WHILE_STILL = 10, LONGEST = 2000 };
	int64_t pause = LONGEST;
	for (int kind = 0; kind < ROOM_KINDS; kind++)
		pause = MIN(pause,
			    (left.of[kind] - MIN(left.of[kind], room->reserve.of[kind]) / 2) / fastest.of[kind]);
	return (int)MAX(pause, is_falling ? WHILE_FALLING : WHILE_STILL);
}

struct inquiry {
	struct room_amount judged; /* what was free when the sandbox was last found not to be the cause */
	struct room_amount first;  /* all that it held when that was first found, or 0 */
};

/*
 * Each time that the reserve has shrunk by an eighth, the sandbox is the cause if half as much is its own doing. A
 * file that it only added to counts in full at first, and from then on by its growth.
 */
static bool is_cause(const struct room *room, struct inquiry *inquiry, struct room_amount left)
{
	struct room_amount enough = ROOM_UNLIMITED;
	bool has_shrunk = false;
	for (int kind = 0; kind < ROOM_KINDS; kind++) {
		int64_t *judged = &inquiry->judged.of[kind];
		*judged = MAX(*judged, left.of[kind]);
		int64_t step = MAX(MIN(*judged, room->reserve.of[kind]) / 8, least_allowance.of[kind]);
		if (left.of[kind] < room->reserve.of[kind] && *judged - left.of[kind] >= step) {
			enough.of[kind] = step / 2;
			has_shrunk = true;
		}
	}
	if (!has_shrunk)
		return false;

	struct usage usage;
	inquiry->judged = left;
	if (!inquiry->first.of[ROOM_FILES]) {
		bool reached = usage_measure(room, enough, &usage);
		inquiry->first = usage.all;
		return reached;
	}
	usage_measure(room, ROOM_UNLIMITED, &usage);
	for (int kind = 0; kind < ROOM_KINDS; kind++) {
		if (usage.all.of[kind] - inquiry->first.of[kind] >= enough.of[kind])
			return true;
		inquiry->first.of[kind] = MIN(inquiry->first.of[kind], usage.all.of[kind]);
	}
	return false;
}

/* A writer that was asked to stop could fill the disk while it thinks about it. */
static void *guard(void *argument)
{
	struct room *room = argument;
	struct inquiry inquiry = { room->mark };
	struct room_amount before = room->mark;
	struct room_amount left;
	struct room_amount size;
	while (look(room, &left, &size) == 0) {
		if (is_plenty(room, left)) {
			set_mark(room, left);
			inquiry = (struct inquiry){ left };
		} else if (is_cause(room, &inquiry, left)) {
			room->is_exhausted = true;
			kill(room->init, SIGKILL);
			break;
		}
		bool is_falling =
			left.of[ROOM_BYTES] < before.of[ROOM_BYTES] || left.of[ROOM_FILES] < before.of[ROOM_FILES];
		before = left;
		if (fd_is_ready(room->stopping, pause_for(room, left, is_falling)))
			break;
	}
	return NULL;
}

void room_start(struct room *room, int64_t reserve)
{
	enum { LATEST_START = 250 };
	struct room_amount left;
	struct room_amount size;
	if (!room->session || look(room, &left, &size) < 0)
		return;
	for (int kind = 0; kind < ROOM_KINDS; kind++)
		room->reserve.of[kind] = MIN(default_reserve.of[kind], size.of[kind] / 100 * DEFAULT_PERCENT);
	if (reserve)
		room->reserve.of[ROOM_BYTES] = reserve;
	set_mark(room, left);
	room->due = clock_milliseconds() + MIN(pause_for(room, left, true), LATEST_START);
}

int room_attend(struct room *room, struct error *err)
{
	if (!room->due || clock_timeout(room->due))
		return 0;
	room->due = 0;
	room->stopping = eventfd(0, EFD_CLOEXEC);
	if (room->stopping >= 0 && (errno = pthread_create(&room->thread, NULL, guard, room)) == 0) {
		pthread_setname_np(room->thread, "disk-reserve");
		return 0;
	}
	close_fd(&room->stopping);
	return fail_errno(err, "cannot watch the free space in %s", room->session);
}

void room_stop(struct room *room)
{
	if (room->stopping >= 0) {
		eventfd_write(room->stopping, 1);
		pthread_join(room->thread, NULL);
	}
	close_fd(&room->stopping);
}

/* A run may end between two looks. */
static bool has_just_used_up(const struct room *room, struct room_amount left)
{
	struct inquiry inquiry = { room->mark };
	return is_cause(room, &inquiry, left);
}

void room_finish(const struct room *room, struct report *report)
{
	struct room_amount left;
	struct room_amount size;
	if (!room->session || look(room, &left, &size) < 0 || !(room->is_exhausted || has_just_used_up(room, left)))
		return;
	usage_release_unwritten(room);
	AUTO_FREE char *state = path_parent(room->session);
	AUTO_FREE char *reserve = left.of[ROOM_FILES] < room->reserve.of[ROOM_FILES]
					  ? xasprintf("%lld more files", (long long)room->reserve.of[ROOM_FILES])
					  : xasprintf("%.1f MiB", (double)room->reserve.of[ROOM_BYTES] / (1 << 20));
	report_warning(report,
		       "%s brought the disk of %s under its reserve of %s (disk-reserve under [run]); its changes "
		       "are kept, and another run can delete files",
		       room->is_exhausted ? "the run was stopped, since its writes" : "the run's writes", state,
		       reserve);
}
