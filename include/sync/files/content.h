/* Compares, digests and loads what one directory entry holds. Failure is -1 with errno set. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/buf.h"

/* The largest file that is held in memory, to be merged or shown line by line. */
enum { TEXT_SIZE_LIMIT = 8 << 20 };

/* Enough of a stat to tell that an entry has not changed. A mode of 0 means that there is none. */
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

/* Both leave ctime aside, which a rename or a new link moves. */
bool stat_data_matches(const struct stat_data *a, const struct stat_data *b);
int stat_data_matches_entry(const struct stat_data *expected, int dir, const char *name);

/* The same with ctime, which tells of a change that kept the size and put the mtime back. */
bool stat_data_is_unchanged(const struct stat_data *a, const struct stat_data *b);

/* Whether a ctime may lie after start. */
bool changed_since(int64_t ctime, int64_t start);

/* Whether a directory may have been moved to its place after start. That stamps both it and its new parent. */
bool stat_data_may_have_moved(const struct stat_data *directory, const struct stat_data *parent, int64_t start);

/* How many milliseconds ago a file was stamped with this time. */
int64_t stamp_age(int64_t time);

/* The type and the permissions that a sync carries over: never a set-id bit. */
static inline mode_t synced_mode(mode_t mode)
{
	return mode & ~(mode_t)(S_ISUID | S_ISGID);
}

static inline bool same_type(mode_t a, mode_t b)
{
	return (a & S_IFMT) == (b & S_IFMT);
}

struct dir_entry {
	int dir;
	const char *name;
	mode_t mode;
};

/* 1 if two entries of one type hold the same bytes or the same link target, else 0. */
int content_same(struct dir_entry a, struct dir_entry b);

/* An open file's bytes. A status that is taken afterwards shows whether it has changed meanwhile. */
int content_read(int file, struct buf *out);

/* A file's bytes or a link's target; nothing for other types. Fails with EFBIG past TEXT_SIZE_LIMIT. */
int content_load(struct dir_entry entry, struct buf *out);
bool content_is_text(const struct buf *content);

/* SHA-256 in hex; empty when there is none. */
struct digest {
	char hex[65];
};

struct digest content_digest(const struct buf *content);
int content_digest_entry(struct dir_entry entry, struct digest *digest);
