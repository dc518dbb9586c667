/* Tells from a file's stat data alone, as git does, whether it has changed. Times are in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* The fields of a struct stat that show whether an entry has changed. A mode of 0 means that there is no entry. */
struct stat_data {
	uint64_t inode;
	int64_t size;
	int64_t mtime; /* nanoseconds */
	int64_t ctime;
	mode_t mode;
};

struct stat_data stat_data_of(const struct stat *status);
int64_t nanoseconds(struct timespec time);
int64_t statx_nanoseconds(struct statx_timestamp time);
struct timespec timespec_of(int64_t time);

/* Ignores ctime, which a rename or a new hard link changes. */
bool stat_data_matches(const struct stat_data *a, const struct stat_data *b);

/* Also compares ctime, which reveals an edit that kept the size and restored the mtime. */
bool stat_data_is_unchanged(const struct stat_data *a, const struct stat_data *b);

/* Whether a ctime may lie after start. */
bool changed_since(int64_t ctime, int64_t start);

/* Whether a directory may have been moved here after start. A move sets its ctime and its new parent's. */
bool stat_data_may_have_moved(const struct stat_data *directory, const struct stat_data *parent, int64_t start);

/* How many milliseconds ago a file was stamped with this time. */
int64_t stamp_age(int64_t time);

/* Waits for the coarse clock, which stamps files, to pass this time. */
void stamp_await_tick(int64_t time);

/* The type and the permissions that a sync applies, which never include a set-id bit. */
static inline mode_t synced_mode(mode_t mode)
{
	return mode & ~(mode_t)(S_ISUID | S_ISGID);
}

static inline bool has_contents(mode_t mode)
{
	return S_ISREG(mode) || S_ISLNK(mode);
}

static inline bool same_type(mode_t a, mode_t b)
{
	return (a & S_IFMT) == (b & S_IFMT);
}
