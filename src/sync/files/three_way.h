/* Compares the base, the host's version and the sandbox's version of one path, and merges them if both changed. */
#pragma once

#include "sync/files/walk.h"

enum outcome {
	OUTCOME_NONE,      /* the sandbox's version equals the host's or the base, so it is no change */
	OUTCOME_CONTAINER, /* a directory that the host deleted; a change only if it holds one */
	OUTCOME_CLEAN,     /* only the sandbox changed it */
	OUTCOME_BOTH,      /* both changed a file, in ways that may merge */
	OUTCOME_CONFLICT,
};

/* Whether the base is known, and neither side has it any more. */
bool three_way_both_changed(const struct node *node);

struct merged_file {
	struct buf content;
	bool has_content;
	mode_t mode;

	/* See sync/secrets/compare.h. */
	bool is_redacted;
	bool only_ours;      /* the host has made no edit */
	bool leaves_out;     /* content lacks some of the sandbox's edits */
	char *left_names;    /* the settings with those edits, as a phrase; or NULL */
	const char *waiting; /* why nothing of it can be applied; or NULL */
};

/*
 * Needs node->base. Returns an enum outcome, or -1 with errno set. A file whose secrets were withheld is merged at
 * once, since only that tells whether it has changed.
 */
int three_way_compare(const struct workspace *workspace, const struct node *node, struct merged_file *merged);

/* Each permission bit goes with the side that changed it. */
static inline mode_t three_way_mode(mode_t base, mode_t host, mode_t ours)
{
	return synced_mode(base ^ ((base ^ host) | (base ^ ours)));
}

/*
 * Turns an OUTCOME_BOTH into OUTCOME_NONE, OUTCOME_CLEAN or OUTCOME_CONFLICT, and gives the version to write. For a
 * conflict that has the sandbox's side of each conflicting hunk; there is none unless the file can be merged by
 * lines.
 */
int three_way_merge(const struct workspace *workspace, const struct node *node, struct merged_file *merged,
		    struct error *err);
void merged_file_free(struct merged_file *merged);
