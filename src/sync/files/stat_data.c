#include "sync/files/stat_data.h"

#include <time.h>
#include <unistd.h>

int64_t nanoseconds(struct timespec time)
{
	/* A sandbox can set any time at all; one that wraps is only compared for equality. */
	return (int64_t)((uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec);
}

int64_t statx_nanoseconds(struct statx_timestamp time)
{
	return nanoseconds((struct timespec){ time.tv_sec, time.tv_nsec });
}

struct timespec timespec_of(int64_t time)
{
	enum { SECOND = 1000000000 };
	int64_t fraction = (time % SECOND + SECOND) % SECOND;
	return (struct timespec){ (time_t)(time / SECOND - (time % SECOND < 0)), (long)fraction };
}

struct stat_data stat_data_of(const struct stat *status)
{
	return (struct stat_data){ status->st_ino, status->st_size, nanoseconds(status->st_mtim),
				   nanoseconds(status->st_ctim), status->st_mode };
}

bool stat_data_matches(const struct stat_data *a, const struct stat_data *b)
{
	if (!a->mode || S_ISDIR(a->mode))
		return same_type(a->mode, b->mode);
	return a->mode == b->mode && a->inode == b->inode && a->size == b->size && a->mtime == b->mtime;
}

bool stat_data_is_unchanged(const struct stat_data *a, const struct stat_data *b)
{
	return stat_data_matches(a, b) && a->ctime == b->ctime;
}

bool changed_since(int64_t ctime, int64_t start)
{
	/* A file system that keeps whole seconds, or pairs of them, rounds down. */
	enum { SECOND = 1000000000 };
	return ctime % SECOND ? ctime > start : ctime + 2 * (int64_t)SECOND > start;
}

bool stat_data_may_have_moved(const struct stat_data *directory, const struct stat_data *parent, int64_t start)
{
	return changed_since(directory->ctime, start) && changed_since(parent->ctime, start);
}

int64_t stamp_age(int64_t time)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	return nanoseconds(now) / 1000000 - time / 1000000;
}

void stamp_await_tick(int64_t time)
{
	enum { PAUSE_MICROSECONDS = 500, MOST_PAUSES = 40 };
	struct timespec now;
	for (int pauses = 0; pauses < MOST_PAUSES; pauses++) {
		if (clock_gettime(CLOCK_REALTIME_COARSE, &now) < 0 || nanoseconds(now) > time)
			return;
		usleep(PAUSE_MICROSECONDS);
	}
}
