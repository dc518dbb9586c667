/*
 * Keeps a layer between the project and the sandbox's changes (state/redacted.h), with a copy of each git-ignored
 * .env file and of git's configs that lacks their secrets. Whatever the sandbox does to such a file, it does to the
 * copy, and the copy is no change.
 *
 * A file that has no secret yet is copied too, so that the host can save one there without its showing.
 */
#pragma once

#include "config/policy.h"
#include "sync/files/content.h"
#include "sync/files/pending.h"
#include "sync/secrets/history.h"

struct redacted_file {
	char *path;
	struct stat_data seen; /* the host's version that was judged last */
	bool is_ignored;       /* or has been during this run */
};

struct redacted_layer {
	/* Borrowed. */
	const struct policy *policy;
	const struct workspace *workspace;
	const struct ignoring *ignoring; /* NULL for the layer over a git directory */
	const struct sandbox *sandbox;   /* the project's, also for that layer */

	char *dir;      /* the overlay's */
	bool is_needed; /* it has been made, which it is not if all secrets are to pass */
	VEC(struct redacted_file) files;
	struct strv copied;
	struct strv exempt;
	struct strv withheld; /* the paths whose copies have lacked something */
	struct passed_secrets passed;
};

/* Before the overlay is mounted; the caller has set the borrowed fields and dir. */
int redacted_layer_make(struct redacted_layer *layer, struct error *err);

/*
 * During the run, from one thread: brings the layer up to date with the host's entry at path, or with "" with all
 * that it knows of. Adds the paths at which something else is to show now. Where that fails, the old copy stays.
 */
void redacted_layer_follow(struct redacted_layer *layer, const char *path, bool is_dir, struct strv *changed);
enum { READ_NOTHING, READ_WHOLE, READ_REDACTED };

/*
 * From any process, for the host's file at path: if it is of a kind that may hold secrets, gives the text that the
 * running sandbox may see. Returns one of the above, or -1 with errno set.
 */
int redacted_layer_read(const struct workspace *workspace, const char *path, struct dir_entry host,
			struct buf *text);

void redacted_layer_free(struct redacted_layer *layer);
