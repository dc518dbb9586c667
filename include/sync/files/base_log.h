/*
 * The bases that a run records as it goes, in the file "base-log" of its sandbox. Each record is the letter of its
 * kind and then a record as the baseline has them. Settling moves them into the baseline. Failure is -1 with errno
 * set.
 */
#pragma once

#include "base/vec.h"
#include "sync/files/baseline.h"

#define BASE_LOG "base-log"

enum base_kind {
	/* The layer had nothing at the path, so whatever was known of it before is void. */
	BASE_FIRST = 'F',
	/* It only adds a digest to a base that is the same version. */
	BASE_CONTENT = 'C',
	/* The same, but it is the base if nothing is known of the path. */
	BASE_LATER = 'L',
	/* Like that, but it holds only while the sandbox's file starts with it. */
	BASE_PREFIX = 'P',
	/* An earlier version, which the sandbox read too. If its file has gone back to that anywhere, it has no
	   base. */
	BASE_EARLIER = 'E',
	/* The layer no longer has an entry for the path. */
	BASE_VOID = 'V',
};

struct base_log {
	int dir;       /* the sandbox's; borrowed */
	int file;      /* opened on first use */
	int64_t start; /* of the run; 0 if the layer is one that is never synced, for which nothing is recorded */
	int64_t spent; /* of what may be read for deletions */
};

struct base_log base_log_init(int dir);

/* With content, the base gets its digest, and the content is kept if a merge could use it. */
int base_log_add(struct base_log *log, enum base_kind kind, const char *path, struct base base,
		 const struct buf *content);
/* Whether a deleted file of this size is still read for a digest, without which touching it is a conflict. */
bool base_log_may_digest(struct base_log *log, int64_t size);
void base_log_free(struct base_log *log);

struct base_log_record {
	const char *record;
	const char *path;
};

/* The log as it stood when it was read. */
struct base_log_reader {
	struct buf text;
	VEC(struct base_log_record) records; /* in path_compare() order, and for one path the oldest first */
	size_t next;
};

int base_log_reader_open(struct base_log_reader *bases, int dir);

/* What a base has yet to be checked for. */
struct base_checks {
	bool is_prefix;
	struct digest earlier;
};

/*
 * Updates *base, which holds the baseline's record if found is true, and returns whether the path has a base then.
 * Paths must be asked for in order.
 */
bool base_log_reader_apply(struct base_log_reader *bases, const char *path, struct base *base, bool found,
			   struct base_checks *checks);
void base_log_reader_free(struct base_log_reader *bases);
