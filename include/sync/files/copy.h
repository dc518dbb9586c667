/*
 * Makes one tree equal to another, with its whiteouts, marks, owners, times and hard links. Files share their
 * blocks where the file system can. The source is hostile, and may be changing.
 */
#pragma once

#include "base/sys/override_modes.h"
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

/* Gives a directory the owner, group and extended attributes of another. */
int copy_entry_ownership(const struct owner *owner, struct dir_entry from, struct dir_entry to);

/* Fills in made with the new entry's identity. */
int copy_entry(const struct copy_source *original, int dir, const char *name, struct stat_data *made);

struct copy_options {
	const struct owner *owner;
	struct report *report;
	enum engine engine;
	int64_t since;       /* a copy that looks right is trusted if its source has not changed since this time */
	bool leaves_sandbox; /* the copy is the user's own: it gets no set-id bit, attribute, owner or mark */
	/* Unless it is NULL, picks the entries of the source's directories that are not copied. */
	bool (*omits)(void *data, int dir, const char *name, int depth);
	void *data;
};

/* Returns 1 if anything had to be done, 0 if not, and -1 with errno set. A name that from lacks goes from to. */
int copy_tree(const struct copy_options *options, int from, int to, const char *name);

enum { COPY_CHANGED = 1, COPY_MUST_REPEAT = 2 };

/*
 * For a source that a run is writing to: repeats pass, which returns those bits or -1, until it finds nothing new.
 * The copy is then the source as it stood before that pass. Returns 1 if so, and 0 on giving up. While the pass
 * insists it tries for much longer, and giving up is then -1.
 */
int copy_tree_until_stable(int (*pass)(void *data, int64_t since), void *data);
