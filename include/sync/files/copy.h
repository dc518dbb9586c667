/*
 * Copies an entry or a whole tree, with its whiteouts, opaque marks, owners, times and hard links. Files share
 * their blocks where the file system can. The source is hostile, and may be changing. Failure is -1 with errno set.
 */
#pragma once

#include "base/sys/dac_override.h"
#include "base/sys/report.h"
#include "state/whiteout.h"
#include "sync/files/content.h"

struct copy_source {
	struct dir_entry source;   /* gives the contents and the times; its mode is the one to set */
	const struct buf *content; /* if not NULL, the contents instead, with the time of writing */
	struct dir_entry
		owner_from; /* gives owner, group and extended attributes, if its mode is a regular file's */
	const struct owner *owner;
	bool durable; /* a file's contents are on disk on return */
};

/* Copies an entry of any type but a directory, and fills in made with the stat data of the copy. */
int copy_entry(const struct copy_source *original, int dir, const char *name, struct stat_data *made);

/* Hard-links an entry, or copies it if that fails. For a directory, makes an empty one with the same owner. */
int copy_entry_or_link(const struct owner *owner, struct dir_entry old, int dir, const char *name, bool durable);

struct copy_options {
	const struct owner *owner;
	struct report *report;
	enum engine engine;
	int64_t since;       /* an existing copy with the same stat data is kept if its source is older than this */
	bool leaves_sandbox; /* the copy is the user's own: it gets no set-id bit, attribute, owner or mark */
	/* If it is not NULL, this returns true for each entry that is not to be copied. */
	bool (*omits)(void *data, int dir, const char *name, int depth);
	void *data;
	/* If it is not NULL, this puts each regular file in its place, and returns 0 to have it copied after all.
	 */
	int (*links)(void *data, int from, int to, const char *name, const struct stat *status);
};

/* Makes name in to equal to name in from, which may mean removing it. Returns 1 if anything changed, else 0. */
int copy_tree(const struct copy_options *options, int from, int to, const char *name);

enum { COPY_CHANGED = 1, COPY_MUST_REPEAT = 2 };

/*
 * For a source that a run is writing to: repeats pass, which returns those bits or -1, until it finds nothing new.
 * The copy is then the source as it was before that pass. Returns 1 if so, and 0 on giving up. While pass returns
 * COPY_MUST_REPEAT it is tried for much longer, and giving up is then -1.
 */
int copy_tree_until_stable(int (*pass)(void *data, int64_t since), void *data);
