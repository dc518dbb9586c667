/* A change set: every path at which a sandbox differs from its project, in path_compare() order. */
#pragma once

#include "base/strv.h"
#include "sync/files/content.h"

enum status { STATUS_ADDED, STATUS_MODIFIED, STATUS_DELETED, STATUS_TYPECHANGE };

struct change {
	char *path;
	struct stat_data host;
	struct stat_data ours;  /* the layer's entry; once staged, what was made of it for the host */
	struct buf *content;    /* a merge or a choice of hunks, to write in place of the layer's; or NULL */
	const char *held;       /* why it could run on the host unasked; or NULL */
	const char *waiting;    /* what else has to happen first; or NULL */
	const char *moved_from; /* the path of the deletion that has the same contents; or NULL */
	const char *ignored_by; /* the pattern, if git ignores the path; or NULL */
	const char *left_names; /* with leaves_out: the settings that stay pending, as a phrase; or NULL */

	bool conflict : 1;
	bool merged : 1;
	bool only_ours : 1;    /* it is merged only to keep the host's secrets */
	bool container : 1;    /* a directory that is needed only as the parent of other changes */
	bool moved_away : 1;   /* the other end of a moved_from */
	bool leads_out : 1;    /* a symlink that leaves the project */
	bool held_quietly : 1; /* it comes of ordinary work and the host makes its own, so a sync does not fail for
				  it */
	bool host_is_base : 1; /* the host's entry is the one that the baseline describes */
	bool behind : 1;       /* the sandbox has stayed behind at this path */
	bool internal : 1;     /* git's own state: never listed, and never written to the host as a file */
	bool ignored : 1;     /* it has ignored_by, or is a deleted directory in which the host keeps such a path */
	bool rebuildable : 1; /* it is ignored, and a tool can make it again */
	bool redacted : 1;    /* the host's version has secrets that the sandbox was not shown */
	bool has_secrets : 1; /* that, or it has secrets that a run would withhold: no review shows them */
	bool leaves_out : 1;  /* its content lacks some of the sandbox's edits, which stay pending */
	bool whole : 1;       /* a directory that stands for its contents, which are not listed */
	bool left_out : 1;    /* the layer is a copy, with only a stand-in for it, so no action can take it */
	bool excluded : 1;    /* by the user's patterns */
	bool chosen : 1;      /* selected for this sync */
	bool partial : 1;     /* only some hunks are chosen, so the rest stays pending */

	bool ignored_on_host : 1; /* a deletion that is ignored only by rules which the sandbox has taken away */

	bool host_in_other : 1; /* under --against: host describes an entry of the other sandbox's layer */
	bool ours_on_host : 1;  /* under --against: ours describes the project's entry */
};

struct changes {
	struct change *items;
	size_t len;
	size_t capacity;
	struct strv hidden;  /* the hidden paths at which the sandbox has made something, which is no change */
	struct strv ignored; /* each path that a pattern ignores, also where a directory above stands for it */
	struct strv notes;   /* owns the reasons that are not literals */
};

enum status change_status(const struct change *change);

/* The mode that the path has in the sandbox; for a deletion, on the host. */
mode_t change_mode(const struct change *change);

static inline bool change_makes_directory(const struct change *change)
{
	return S_ISDIR(change->ours.mode) && !S_ISDIR(change->host.mode);
}

static inline bool change_removes_directory(const struct change *change)
{
	return S_ISDIR(change->host.mode) && !S_ISDIR(change->ours.mode);
}

/* Whether it is a directory on both sides, so that only its mode changes. */
static inline bool change_keeps_directory(const struct change *change)
{
	return S_ISDIR(change->host.mode) && S_ISDIR(change->ours.mode);
}

static inline bool change_is_shown(const struct change *change)
{
	return !change->internal && !change->excluded && !change->ignored;
}

/* Whether a review names it as ignored. */
static inline bool change_is_shown_as_ignored(const struct change *change)
{
	return change->ignored_by && !change->excluded && !change->internal;
}

/* Whether a sync skips it for a reason other than the user's own choice. */
static inline bool change_is_refused(const struct change *change)
{
	return change_is_shown(change) && !change->chosen && !change->held_quietly &&
	       (change->conflict || change->held || change->waiting);
}

void changes_sort(struct changes *changes);
struct change *changes_find(const struct changes *changes, const char *path);

/* Whether there is a change at path or below it. */
bool changes_have_within(const struct changes *changes, const char *path);

/* The ignored change that is at path or stands for it; or NULL. */
const struct change *changes_find_ignored(const struct changes *changes, const char *path);

/* The first change after this one that does not lie below it. */
struct change *changes_skip_below(const struct changes *changes, const struct change *change);

/* Formats a reason for held or waiting. The text lives as long as the change set. */
PRINTF_LIKE(2, 3) const char *changes_note(struct changes *changes, const char *format, ...);
void change_set_content(struct change *change, struct buf *content);

/* Forgets the changes from index on. */
void changes_truncate(struct changes *changes, size_t index);
void changes_free(struct changes *changes);
