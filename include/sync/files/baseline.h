/*
 * Stores the base of each path: the version that the host had when the sandbox first touched it. The file
 * "baseline" holds one record for each path, in path_compare() order, so that it is read and written in step with a
 * walk of the layer, which can skip ahead:
 *
 *     KNOWN MODE INODE SIZE MTIME CTIME DIGEST PATH \0
 *
 * The directory "base" holds the contents that a merge may need, named by digest. Failure is -1 with errno set.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/strv.h"
#include "sync/files/content.h"

struct base {
	bool known;     /* if not, any difference from the host is a conflict */
	bool from_head; /* it is HEAD's version, given to the sandbox by --dirty=ignore; KNOWN is 2 */
	bool redacted;  /* the sandbox was shown a copy without its secrets; adds 4 to KNOWN */
	/*
	 * The sandbox's entry has been this version during a run, so as long as it is, it is no change; KNOWN is 3.
	 * For a directory: it hides the host's, and the sandbox has seen only those paths in it that have a base.
	 */
	bool synced;
	/*
	 * The sandbox has stayed behind here (sync/git/behind.h): its entry is no change as long as it is this
	 * version, and never gives way to the host's; adds 8 to KNOWN.
	 */
	bool behind;
	struct stat_data stat;
	struct digest digest;

	/* Not stored. */
	bool recorded; /* it was read from the file */
	bool implied;  /* the path cannot have existed, since its parent's base is not a directory */
};

/* Appends one record, with its NUL. */
void baseline_format_record(struct buf *out, const char *path, const struct base *base);

/* Returns the path, which points into the record; NULL if that is damaged. */
const char *baseline_parse_record(const char *record, struct base *base);

struct baseline {
	bool exists;
	const char *data; /* the file, mapped; it is only ever replaced by a rename */
	size_t size;
	size_t at;        /* where the current record starts */
	const char *path; /* of the current record; NULL at the end */
	struct base base;
};

int baseline_open(struct baseline *baseline, int dir);
int baseline_advance(struct baseline *baseline);

/* Returns 1 and fills in base if the path has a record, else 0. Paths must be asked for in order. */
int baseline_find(struct baseline *baseline, const char *path, struct base *base);
void baseline_free(struct baseline *baseline);
/* Fills err from errno, for the baseline in this directory. */
int baseline_fail(const char *dir, struct error *err);

/* A new baseline that is being written. It replaces the old one only when it is committed. */
struct baseline_draft {
	const struct baseline *old; /* borrowed */
	FILE *file;                 /* NULL for as long as the draft equals the start of the old one */
	int dir;
	size_t len;
	bool skips_flush;
};

struct baseline_draft baseline_draft_of(const struct baseline *old, int dir);
int baseline_draft_add(struct baseline_draft *draft, const char *path, const struct base *base);
/* Adds the old records that lie below path, and moves old past them. */
int baseline_draft_keep_below(struct baseline_draft *draft, struct baseline *old, const char *path);
bool baseline_draft_differs(const struct baseline_draft *draft);

/* Removes the records that were added since draft->len had this value. */
int baseline_draft_rewind(struct baseline_draft *draft, size_t len);

/* Replaces the baseline, durably unless skips_flush is set, and drops the contents that no record names. */
int baseline_draft_commit(struct baseline_draft *draft);
void baseline_draft_free(struct baseline_draft *draft);

struct baseline_record {
	char *path;
	struct base base;
};

NAMED_VEC(baseline_records, struct baseline_record);

/* Into path_compare() order. Of two records for one path, one that says that there was no entry comes last. */
void baseline_records_sort(struct baseline_records *records);
/* Sorts the records and adds them to the baseline, in place of any that it has for the same paths. */
int baseline_records_write(struct baseline_records *records, int dir);
void baseline_records_free(struct baseline_records *records);

int baseline_keep_content(int dir, const struct buf *content, const struct digest *digest);
bool baseline_has_content(int dir, const struct digest *digest);

/* Fails with ENOENT if the contents were not kept, or are damaged. */
int baseline_load_content(int dir, const struct digest *digest, struct buf *out);

/* Hard-links the baseline and its contents into another directory; with only_contents, just the contents. */
int baseline_link(int from, int to, bool only_contents);
/* The same for one base's contents, if they were kept, to and from a directory that names them by digest too. */
int baseline_link_content_to(int dir, const struct digest *digest, int other);
int baseline_link_content_from(int other, const struct digest *digest, int dir);
/* Writes a first baseline, of formatted records. */
int baseline_create(int dir, const struct buf *records);
int baseline_remove(int dir);

/* Adds the untracked paths that --dirty=ignore has put whiteouts over, sorted. */
void baseline_list_untracked(int dir, struct strv *paths);
