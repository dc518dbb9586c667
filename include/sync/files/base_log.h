/*
 * The log to which a run appends the base of each path that it touches (see sync/files/baseline.h). Each record in
 * the file "base-log" is the letter of its kind and then a record in the baseline's format. Normalizing moves them
 * into the baseline. Failure is -1 with errno set.
 */
#pragma once

#include "base/vec.h"
#include "sync/files/baseline.h"

#define BASE_LOG "base-log"

enum base_kind {
	/* The layer had no entry at the path, so this replaces any earlier base. */
	BASE_FIRST = 'F',
	/* Adds a digest to an existing base of the same version, and does nothing otherwise. */
	BASE_CONTENT = 'C',
	/* Like BASE_CONTENT, but it also becomes the base if the path has none. */
	BASE_LATER = 'L',
	/* Like BASE_LATER, but it is valid only if the sandbox's file starts with the base's contents. */
	BASE_PREFIX = 'P',
	/* An older version that the sandbox also read. If its file reverts to any of that, the base is unknown. */
	BASE_EARLIER = 'E',
	/* The layer no longer has an entry for the path. */
	BASE_VOID = 'V',
};

struct base_log {
	int dir;       /* the sandbox's; borrowed */
	int file;      /* opened on first use */
	int64_t start; /* when the run began; 0 for a layer that is never synced, for which nothing is recorded */
	int64_t spent; /* bytes read so far for the digests of deleted files */
};

struct base_log base_log_init(int dir);

/* With content, the base gets its digest, and the content is kept if a merge could use it. */
int base_log_add(struct base_log *log, enum base_kind kind, const char *path, struct base base,
		 const struct buf *content);
/* Whether there is budget left to digest a deleted file. Without a digest, a touch on the host is a conflict. */
bool base_log_may_digest(struct base_log *log, int64_t size);
void base_log_free(struct base_log *log);

struct base_log_record {
	const char *record;
	const char *path;
};

/* The whole log, as it was when it was opened. */
struct base_log_reader {
	struct buf text;
	VEC(struct base_log_record) records; /* in path_compare() order, and for one path the oldest first */
	size_t next;
};

int base_log_reader_open(struct base_log_reader *bases, int dir);

/* What the caller must still check before it trusts a base: see BASE_PREFIX and BASE_EARLIER. */
struct base_checks {
	bool is_prefix;
	struct digest earlier;
	bool only_certain; /* set by the caller: BASE_LATER and BASE_PREFIX give no path a base */
};

/*
 * Applies the path's records to *base, which holds the baseline's record if found is true. Returns whether the path
 * then has a base. Paths must be asked for in path_compare() order.
 */
bool base_log_reader_apply(struct base_log_reader *bases, const char *path, struct base *base, bool found,
			   struct base_checks *checks);
void base_log_reader_free(struct base_log_reader *bases);
