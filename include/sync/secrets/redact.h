/*
 * Takes the secrets out of a project's file, and merges what a sandbox has made of that copy into the real file.
 * The file's path tells its format. Pure.
 */
#pragma once

#include "base/strv.h"

/* What stands for a secret. Each copy that lacks one has this in it. */
#define PLACEHOLDER "withheld-by-agentwrap"

enum redact_format { FORMAT_DOTENV, FORMAT_GIT_CONFIG, FORMAT_GIT_LOG };

enum redact_format redact_format_of(const char *path);

/* Which names pass although they hold a secret. */
struct redact_keep {
	bool (*keeps)(const void *context, const char *name);
	const void *context;
	bool whole_file; /* not for redact() */

	/* For redact_like(), and optional: whether an earlier run was passed this, of redact_list_passed(). */
	bool (*was_passed)(const void *history, const char *secret);
	const void *history;
};

static inline bool redact_was_passed(const struct redact_keep *keep, const char *secret)
{
	return keep && keep->was_passed && keep->was_passed(keep->history, secret);
}

/* Adds each setting with a secret that keep lets pass. */
void redact_list_passed(const char *path, const struct buf *text, const struct redact_keep *keep,
			struct strv *secrets);

/* Appends text without its secrets to out, and returns whether it had any. keep may be NULL. */
bool redact(const char *path, const struct buf *text, const struct redact_keep *keep, struct buf *out);

/* The same in place, for all secrets. */
void redact_in_place(const char *path, struct buf *text);

/*
 * Rewrites text, another version of the file real, so that it has or lacks real's secrets as a copy made with keep
 * would. All else stays, even if it looks like a secret: a review must show what a sandbox wrote.
 */
void redact_like(const char *path, const struct buf *real, const struct redact_keep *keep, struct buf *text);

bool redact_has_placeholder(const struct buf *text);

struct redacted_merge {
	struct buf content; /* the host's text with the sandbox's edits; of a conflict, the sandbox's side */
	bool conflicts;
	bool leaves_out;        /* some edit would change a secret, or bring a placeholder, and is not in content */
	struct strv left_names; /* of the settings in a .env file for which that is so */
};

/*
 * Merges setting by setting. base may have its secrets or lack them. No secret of the host's is changed, moved or
 * removed. Not for FORMAT_GIT_LOG.
 */
void redact_merge(const char *path, const struct buf *base, const struct buf *host, const struct buf *ours,
		  struct redacted_merge *merge);
void redacted_merge_free(struct redacted_merge *merge);
